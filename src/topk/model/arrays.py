"""See other libraries' arrays as NumPy arrays, without importing those libraries or copying."""

import sys
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from topk.model.errors import InputError
from topk.model.wording import quote

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

BFLOAT16 = np.dtype("V2")
"""NumPy has no bfloat16. Two raw bytes stand for it, as they do in an npy file."""


def library_of(value: object) -> str:
    """The top-level package that defines `value`'s type, or the one of those we know that it inherits from."""
    return _library_of(type(value))  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _library_of(kind: type) -> str:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    known = next((name for name in packages if name in ("torch", "pandas", "polars", "pyarrow", "scipy")), packages[0])
    return "jax" if known == "jaxlib" else known


def is_frame(value: object) -> bool:
    """Whether `value` is a pandas or Polars DataFrame, or an Arrow table or record batch."""
    kind = type(value)
    return library_of(value) in ("pandas", "polars", "pyarrow") and hasattr(kind, "columns") and hasattr(kind, "shape")


def is_column(value: Any) -> bool:
    """Whether `value` is a flat array or series that holds Python objects, lists or records."""
    library = library_of(value)
    if library == "numpy":
        return type(value) is np.ndarray and value.ndim == 1 and value.dtype == object
    if library == "pandas" and getattr(value, "ndim", None) == 1:
        return bool(value.dtype == object or getattr(getattr(value.dtype, "pyarrow_dtype", None), "num_fields", 0))
    if library == "polars" and hasattr(type(value), "dtype"):
        return bool(value.dtype.is_nested() or str(value.dtype) == "Object")
    return library == "pyarrow" and hasattr(value, "to_pylist") and not is_frame(value) and value.type.num_fields > 0


def as_list(value: Any) -> Any:
    """A list or tuple as it is, and an array or a column as Python values."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, np.ndarray):
        return widened(value).tolist()
    if hasattr(value, "to_pylist"):
        return value.to_pylist()
    return value.tolist() if hasattr(value, "tolist") else value.to_list()


def ordinary(value: Any, what: str, gaps_are_zeros: bool = False) -> Any:
    """`value`, unless it is a tensor of a special kind: then an ordinary tensor, a list of them, or a refusal."""
    if library_of(value) != "torch":
        return value
    torch = sys.modules["torch"]
    is_dense = getattr(value, "layout", None) is torch.strided and not (value.is_nested or value.is_quantized)
    if (is_dense and type(value) is torch.Tensor) or not isinstance(value, torch.Tensor):
        return value
    if hasattr(value, "full_tensor"):
        raise InputError(
            f"{what} is a DTensor, of which this process may hold only a part",
            "Pass its .full_tensor(), on every process.",
        )
    if value.is_nested:
        return list(value.unbind())
    if value.is_quantized:
        return value.dequantize()
    if is_dense:
        return value
    if "sparse" in str(value.layout) and not gaps_are_zeros:
        raise _sparse(what, "to_dense")
    return value.to_dense()


def _sparse(what: str, method: str) -> InputError:
    return InputError(
        f"{what} is sparse, and its gaps may be zeros or unknown",
        f"If they are zeros, pass its .{method}(). If they are classes that were not kept, fill them with -inf.",
    )


def as_numpy(value: Any, what: str) -> Array:
    """`value` as a plain array. `what` names it in errors."""
    if type(value) is not np.ndarray:
        value = _foreign(value, what)
    if value.dtype.kind == "V" and value.dtype.name == "bfloat16":
        value = value.view(BFLOAT16)
    array: Array = value
    return array


def _foreign(value: Any, what: str) -> Array:
    library = library_of(value)
    if library == "torch":
        try:
            return _from_torch(value)
        except (RuntimeError, TypeError, AttributeError):  # which every special kind of tensor raises
            value = ordinary(value, what)
            library = library_of(value)
    if isinstance(value, list | tuple) and value and library_of(value[0]) == "torch":
        value = [widened(as_numpy(row, what)) for row in value]
    if library == "scipy":
        raise _sparse(what, "toarray")
    if library == "numpy" and np.ma.is_masked(value):
        raise InputError(f"{what} has masked entries", "Drop those rows, or fill masked scores with .filled(-np.inf).")
    try:
        return _from_torch(value) if library == "torch" else np.asarray(value)
    except MemoryError:
        raise
    except Exception as error:  # each library has its own
        if isinstance(value, list | tuple):
            fix = "Give every row the same length. Lists of guesses go in `ranked=LISTS`."
            raise InputError(f"{what} is not a rectangular array", fix) from error
        cause = f"{what} is a {type(value).__name__} whose values cannot be read: {quote(error)}"
        raise InputError(cause, "Convert it to a plain tensor or a NumPy array.") from error


def _from_torch(tensor: Any) -> Array:
    dtype = tensor.dtype
    if dtype.is_floating_point and dtype.itemsize < 4:
        import torch  # noqa: PLC0415

        if dtype == torch.bfloat16:
            bits: Array = tensor.detach().cpu().view(torch.int16).numpy()
            return bits.view(BFLOAT16)
        tensor = tensor.float() if dtype.itemsize == 1 else tensor
    array: Array = tensor.numpy(force=True)
    return array


def widened(values: Array) -> Array:
    """16-bit floats as the float32 of the same value, which NumPy compares quickly. Other dtypes as they are."""
    if values.dtype == BFLOAT16:
        return np.left_shift(values.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    return values.astype(np.float32) if values.dtype == np.float16 else values
