"""Compiling C for a microcontroller, measuring it, and running it on an emulator."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import unicorn
from harness import WORK_DIRECTORY, require
from numpy.typing import NDArray
from unicorn import arm_const

PACKAGES = [
    *("gcc-arm-none-eabi", "libnewlib-arm-none-eabi"),
    *("gcc-avr", "avr-libc", "simavr", "libsimavr-dev", "arduino-core-avr"),
]
AVR_RUNNER = WORK_DIRECTORY / "avr_runner"
ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")

ARM_FLASH, ARM_RAM, ARM_MEMORY_BYTES = 0, 0x2000_0000, 1 << 20
STACK_FILL_BYTE = b"\xa5"

# A hook counts the instructions on Arm, which is slow, so they are counted for the last rows only.
COUNTED_ROW_COUNT = 2


@dataclass(frozen=True)
class Chip:
    name: str
    tool_prefix: str
    flags: str


_ARM = "-mthumb --specs=nano.specs --specs=nosys.specs -mcpu="
M4F = Chip("cortex-m4f", "arm-none-eabi-", _ARM + "cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16")
M0_PLUS = Chip("cortex-m0plus", "arm-none-eabi-", _ARM + "cortex-m0plus")
ATMEGA = Chip("atmega328p", "avr-", "-mmcu=atmega328p")
CHIPS = (M4F, M0_PLUS, ATMEGA)


@dataclass
class Program:
    """The function ``predict``, linked with all that it pulls in and nothing else."""

    chip: Chip
    flash_bytes: int
    static_ram_bytes: int
    image: bytes
    entry: int


@dataclass
class Run:
    outputs: NDArray[Any]
    stack_bytes: int
    # The maximum in any of the last calls.
    instruction_count: int


def install_tools() -> None:
    """Installs Debian's cross-compilers and simavr, unless they are there."""
    if subprocess.run(["dpkg", "--status", *PACKAGES], capture_output=True).returncode:
        apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
        for arguments in (["update"], ["install", "--yes", "--no-install-recommends", *PACKAGES]):
            subprocess.run([*apt, *arguments], check=True, stdout=subprocess.DEVNULL)
    source = Path(__file__).with_name("avr_runner.c")
    subprocess.run(["cc", "-O2", source, "-lsimavr", "-o", AVR_RUNNER], check=True)


def link_program(chip: Chip, source: str, *arguments: str) -> Program:
    with tempfile.TemporaryDirectory() as directory:

        def run_tool(tool: str, *words: str) -> str:
            command = [chip.tool_prefix + tool, *words]
            return subprocess.check_output(command, cwd=directory, text=True)

        Path(directory, "model.c").write_text(source)
        flags = f"-Os {chip.flags} -ffunction-sections -fdata-sections -nostartfiles -o program"
        flags += " -Wl,--gc-sections,--entry=predict,-Ttext=0 model.c"
        run_tool("gcc", *flags.split(), *arguments, "-lm")
        code, data, zeroed = map(int, run_tool("size", "program").splitlines()[1].split()[:3])
        run_tool("objcopy", "-O", "binary", "-j", ".text", "-j", ".rodata", "program", "image")
        # The entry point is at offset 24 of a 32-bit ELF header.
        entry = int.from_bytes(Path(directory, "program").read_bytes()[24:28], "little")
        image = Path(directory, "image").read_bytes()
    return Program(chip, code + data, data + zeroed, image, entry)


def run_program(program: Program, rows: NDArray[Any], output_count: int, output_type: str) -> Run:
    """Calls ``predict(row, outputs)`` for each of ``rows``."""
    require(program.chip != ATMEGA or not program.static_ram_bytes, "constants are copied to RAM")
    emulate = _emulate_avr if program.chip == ATMEGA else _emulate_arm
    outputs, stack_bytes, counts = emulate(
        program, [row.tobytes() for row in rows], output_count * np.dtype(output_type).itemsize
    )
    values = np.frombuffer(outputs, output_type).reshape(len(rows), output_count)
    return Run(values, stack_bytes, max(counts[-COUNTED_ROW_COUNT:]))


def _emulate_avr(
    program: Program, rows: list[bytes], output_bytes: int
) -> tuple[bytes, int, list[int]]:
    with tempfile.NamedTemporaryFile() as image:
        Path(image.name).write_bytes(program.image)
        command = map(str, [AVR_RUNNER, image.name, program.entry, len(rows[0]), output_bytes])
        printed = subprocess.check_output(list(command), input=b"".join(rows))
    layout = [("outputs", f"V{output_bytes}"), ("instructions", "<u4"), ("stack", "<u4")]
    calls = np.frombuffer(printed, np.dtype(layout))
    return calls["outputs"].tobytes(), int(calls["stack"].max()), calls["instructions"].tolist()


def _emulate_arm(
    program: Program, rows: list[bytes], output_bytes: int
) -> tuple[bytes, int, list[int]]:
    # Its annotations are incomplete.
    emulator: Any = unicorn
    core = emulator.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    # The M0 has the instructions of the M0+.
    is_m4 = program.chip == M4F
    core.ctl_set_cpu_model(
        arm_const.UC_CPU_ARM_CORTEX_M4 if is_m4 else arm_const.UC_CPU_ARM_CORTEX_M0
    )
    for start, content in [
        (ARM_FLASH, program.image),
        (ARM_RAM, STACK_FILL_BYTE * ARM_MEMORY_BYTES),
    ]:
        core.mem_map(start, ARM_MEMORY_BYTES)
        core.mem_write(start, content)
    quarter, return_address = ARM_MEMORY_BYTES // 4, ARM_FLASH + ARM_MEMORY_BYTES - 4
    registers = {
        arm_const.UC_ARM_REG_R0: ARM_RAM,
        arm_const.UC_ARM_REG_R1: ARM_RAM + quarter,
        arm_const.UC_ARM_REG_SP: ARM_RAM + 3 * quarter,
        arm_const.UC_ARM_REG_LR: return_address | 1,
    }
    outputs, counts = b"", list[int]()

    def count_instruction(*_: object) -> None:
        counts[-1] += 1

    for index, row in enumerate(rows):
        if index >= len(rows) - COUNTED_ROW_COUNT:
            if not counts:
                core.hook_add(unicorn.UC_HOOK_CODE, count_instruction)
                # Code that was translated without the hook would not call it.
                core.ctl_flush_tb()
            counts.append(0)
        core.mem_write(ARM_RAM, row)
        for register, value in registers.items():
            core.reg_write(register, value)
        core.emu_start(program.entry | 1, return_address)
        outputs += bytes(core.mem_read(ARM_RAM + quarter, output_bytes))
    stack = bytes(core.mem_read(ARM_RAM + 2 * quarter, quarter))
    return outputs, len(stack.lstrip(STACK_FILL_BYTE)), counts


def build_arduino_sketch(header: str, call: str) -> None:
    """Compiles and links a sketch for the Uno that makes the ``call``, with Arduino's own flags."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "net.h").write_text(header)
        Path(directory, "sketch.cpp").write_text(
            f'#include <Arduino.h>\n#include "net.h"\nvoid setup() {{}}\nvoid loop() {{ {call} }}\n'
        )
        core = ARDUINO / "cores/arduino"
        flags = "-Os -std=gnu++11 -fpermissive -fno-exceptions -flto -DF_CPU=16000000L"
        flags += f" -DARDUINO=10807 {ATMEGA.flags} -I{core} -I{ARDUINO}/variants/standard"
        for arguments in (
            "-Wall -Wextra -Werror -c sketch.cpp",
            f"-w -Wl,--gc-sections sketch.o {core}/main.cpp {core}/hooks.c"
            f" {core}/wiring.c {core}/wiring_analog.c {core}/wiring_digital.c",
        ):
            command = ["avr-gcc", *flags.split(), *arguments.split()]
            subprocess.run(command, cwd=directory, check=True)
