"""One estimate from Parquet, Dask and pandas, each in a process of its own, with its peak memory.

Run with `python -m benchmarks.studies.ten_million_rows`. Memory is read from Linux's /proc.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time

import markovcat as mc

MILLION = 1_000_000
GRAPH = "W -> Z -> X -> Y; W <-> X; W <-> Y"


def write(path: Path, millions: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from tests.estimation.simulated import BINARY

    parts = (pa.table(BINARY["napkin"].data(MILLION, seed)) for seed in range(millions))
    first = next(parts)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first, 125_000)
        for part in parts:
            writer.write_table(part, 125_000)


def measure(engine: str, path: str) -> None:
    data = path
    if engine == "pandas":
        import pandas as pd

        data = pd.read_parquet(path)
    elif engine == "Dask":
        import dask.dataframe as dd

        data = dd.read_parquet(path, split_row_groups=8)
    effect, start = mc.CausalModel(GRAPH).identify("Y", do="X"), process_time()
    table = effect.estimate(data, interval=True, resamples=199)
    seconds, (low, high) = process_time() - start, table.interval((1, 1))
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10
    print(f"{table[1, 1]:.12f} | [{low:.6f}, {high:.6f}] | {peak} | {seconds:.1f} |")


def main() -> None:
    print("| Source | Rows | P(Y=1 ‖ do X=1) | Interval | Peak MiB | CPU s |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for millions in (1, 10, 30):
            write(path := Path(folder) / "rows.parquet", millions)
            for engine in ("Parquet", "Dask", "pandas")[: 3 if millions == 10 else 1]:
                print(f"| {engine} | {millions * MILLION:,} | ", end="", flush=True)
                subprocess.run([sys.executable, "-m", __spec__.name, engine, path], check=True)


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
