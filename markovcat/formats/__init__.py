"""Reading and writing model files, and the objects of other libraries."""
