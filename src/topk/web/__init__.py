"""The calculator page: built here, and run by this same package inside the browser."""
