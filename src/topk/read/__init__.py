"""Read prediction files. Each format's module gives a `Table`; `layout` alone decides what its columns mean."""
