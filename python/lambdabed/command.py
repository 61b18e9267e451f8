"""Calls the command `lambdabed`. Every word reaches it as it is, and never passes a shell."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from .errors import CommandError

Word = str | int | float | os.PathLike[str]


def program() -> str:
    """The command that was installed with this package, or else the one on the PATH."""
    beside = (Path(__file__).resolve().parent / "../../../../bin/lambdabed").resolve()
    is_installed = Path(__file__).resolve().match("lib/python3/dist-packages/lambdabed/*")
    found = str(beside) if is_installed and beside.exists() else shutil.which("lambdabed")
    if not found:
        raise CommandError("the command lambdabed is not on the PATH; install it", 127)
    return found


def _text(word: Word) -> str:
    return os.fspath(word) if isinstance(word, os.PathLike) else str(word)


def words_of(command: Iterable[Word]) -> list[str]:
    if isinstance(command, str):
        raise TypeError(f"a command is a list of words, such as {command.split()!r}")
    return [_text(word) for word in command]


def operand(word: Word) -> str:
    """A name or a path, which must not be taken for an option."""
    text = _text(word)
    return f"./{text}" if text.startswith("-") else text


class Invocation:
    """One call of a verb. An option `plan_file=x` becomes `--plan-file=x`.

    Its own files are in memory. Under sudo the command uses files with the user's rights, and so
    could not reach a temporary folder of root's. A run on Slurm's nodes has them in the current
    folder, which the nodes share.
    """

    def __init__(self, verb: str, /, **options: Word | None) -> None:
        self.words = [program(), verb]
        self.files: list[int] = []
        self.shared: list[str] | None = [] if verb == "run" and options.get("on") else None
        for name, value in options.items():
            option = "--" + name.replace("_", "-")
            if value is not None and value is not False:
                self.words.append(option if value is True else f"{option}={_text(value)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for file in self.files:
            os.close(file)
        for path in self.shared or ():
            os.remove(path)

    def new_file(self) -> str:
        if self.shared is not None:
            file, path = tempfile.mkstemp(prefix=".lambdabed-", dir=".")
            os.close(file)
            self.shared.append(path)
            return path
        self.files.append(os.memfd_create("lambdabed"))
        return f"/dev/fd/{self.files[-1]}"

    def input(self, value: Any) -> str:
        """A file with the value as JSON, which is also YAML."""
        path = self.new_file()
        Path(path).write_text(json.dumps(value, ensure_ascii=False, indent=1), encoding="utf-8")
        return path

    def start(self, *words: str, **streams: Any) -> "subprocess.Popen[str]":
        """The command is told to end if the calling thread dies, so no cluster is left behind."""
        return subprocess.Popen(
            ["setpriv", "--pdeathsig=TERM", *self.words, *words], pass_fds=self.files,
            stdin=subprocess.DEVNULL, encoding="utf-8", errors="replace", **streams)

    def run(self, *words: str, check: bool = True) -> "subprocess.CompletedProcess[str]":
        with self.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                output, errors = process.communicate()
            finally:
                process.terminate()  # after an interruption; it lets the command clean up
        if check and process.returncode != 0:
            raise CommandError(errors, process.returncode, output)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
