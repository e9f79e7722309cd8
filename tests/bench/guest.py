# SPDX-License-Identifier: GPL-2.0-only
"""The busy host again, with branch records, in the RISC-V guest: beside `perf record -b`."""

import subprocess
from pathlib import Path

from rig import ROOT, build_busy, is_trial, print_table, scratch

GUEST = ROOT / "tests" / "guest"


def measure(programs: list[Path], seconds: int, frequency: int) -> list[str]:
    """A tool costs the time that the load did not get, in which each instruction is 1 ns."""
    copies = [f"--copy={path}" for path in (*programs, Path(__file__).with_suffix(".sh"))]
    output = subprocess.check_output(
        [GUEST / "run", "riscv64", "--icount", "--cpus=1", "--timeout=7200", *copies,
         "--append=riscv_ctr.max_depth=32", f"./guest.sh {seconds} {frequency}"], text=True)
    spans = {tool: (int(end) - int(start), int(after) - int(before))
             for tool, start, before, end, after in map(str.split, output.splitlines())}
    ns_per_round = spans["nothing"][0] / spans["nothing"][1]
    agent, record, report = ((spans[tool][0] - spans[tool][1] * ns_per_round) / 1e6
                             for tool in ("agent", "record", "report"))
    return [f"{frequency} Hz", f"{agent:,.0f}", f"{record:,.0f}", f"{report:,.0f}",
            f"{(record + report) / agent:.1f}"]


def main() -> None:
    seconds, frequencies = (2, [999]) if is_trial(__doc__) else (5, [99, 999])
    with scratch() as directory:
        programs = build_busy(directory, 10, [GUEST / "cc", "riscv64"])
        print_table(f"Millions of instructions in {seconds} s of a guest with one CPU:",
                    ["Rate", "skidless", "`perf record -b -g`", "`perf report`", "perf / skidless"],
                    (measure(programs, seconds, frequency) for frequency in frequencies))


if __name__ == "__main__":
    main()
