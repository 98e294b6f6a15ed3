"""The tests run in parallel processes, where the threads of numerical libraries only contend."""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
