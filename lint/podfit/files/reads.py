"""Records the questions that a piece of work asks about the project, so that its result can be reused.

A question is a name and its arguments, such as ("is_file", "base/app.yaml"). A result holds for as long as
each of its questions gets the same answer. "No" and "nothing" are answers too, so a new file is noticed.
"""

import json
import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Any, TypeVar

Argument = str | int | tuple[str, ...]
Question = tuple[Argument, ...]
# This has a line for each question of one piece of work: the digest of the answer, then the question as JSON.
# A string is quick to compare and to store, and thousands of units can share one.
Answers = str
# The answers that a result rests on: its own, and those of each shared result that it used.
Reads = tuple[Answers, ...]

_T = TypeVar("_T")
_THIS_RUN = "this_run"


def digest_of(data: bytes) -> str:
    return sha256(data).hexdigest()[:24]


def questions_in(reads: Iterable[Answers]) -> set[Question]:
    return {_parsed_line(line)[1] for answers in set(reads) for line in answers.split("\n")}


class _Recording:
    __slots__ = ("questions", "shared")

    def __init__(self) -> None:
        self.questions: dict[Question, None] = {}
        self.shared: dict[Answers, None] = {}


class ReadLog:
    """Answers questions, notes who asked them, and tells whether earlier answers still hold."""

    def __init__(self) -> None:
        token = os.urandom(12).hex()
        self._answerers: dict[Argument, Callable[..., Any]] = {_THIS_RUN: lambda: token}
        self._recording: _Recording | None = None
        self._answers: dict[Question, Any] = {}
        self._lines: dict[Question, str] = {}
        self._holding: dict[Answers, bool] = {}
        # A file changed between two reads of it, so no result of this run can be trusted in another.
        self.saw_two_versions = False

    def answer_with(self, name: str, answerer: Callable[..., Any]) -> None:
        """Register the function behind a question. Equal answers must have an equal `repr` in any run."""
        self._answerers[name] = answerer

    def forget_answers(self) -> None:
        """Call this after anything has changed."""
        self._answers, self._lines, self._holding = {}, {}, {}

    def note(self, *question: Argument) -> None:
        """Make the current work depend on a question's answer."""
        if self._recording is not None:
            self._recording.questions[question] = None

    def note_unrepeatable(self) -> None:
        """Keep other runs from reusing the current work, which came to an accident such as a time-out."""
        self.note(_THIS_RUN)

    def ask(self, *question: Argument) -> Any:
        """Note a question and answer it. The asker depends on the answer, not on how it was found."""
        self.note(*question)
        return self._answer(question)

    def record(self, work: Callable[[], _T]) -> tuple[_T, Reads]:
        """Do some work, and return its result with what it asked."""
        outer, recording = self._recording, _Recording()
        self._recording = recording
        try:
            result = work()
        except Exception:
            if outer is not None:
                # Whoever handles the failure depends on what led to it.
                outer.questions |= recording.questions
                outer.shared |= recording.shared
            raise
        finally:
            self._recording = outer
        if self.saw_two_versions:
            recording.questions[_THIS_RUN,] = None
        if recording.questions:
            recording.shared["\n".join(map(self._line, recording.questions))] = None
        return result, tuple(recording.shared)

    def reuse(self, reads: Reads) -> None:
        """Make the current work depend on all that a shared result rests on."""
        if self._recording is not None:
            self._recording.shared.update(dict.fromkeys(reads))

    def remember(self, memory: dict[Any, tuple[Any, Reads]], key: object, work: Callable[[], _T]) -> _T:
        """Do work once for each key of `memory`. Everyone who takes the result depends on what it asked."""
        if key not in memory:
            memory[key] = self.record(work)
        result: _T = memory[key][0]
        self.reuse(memory[key][1])
        return result

    def still_hold(self, reads: Reads) -> bool:
        """Say whether every question gets the answer that it got before."""
        return all(map(self._holds, reads))

    def _holds(self, answers: Answers) -> bool:
        holds = self._holding.get(answers)
        if holds is None:
            if "\n" in answers:
                holds = all(map(self._holds, answers.split("\n")))
            else:
                digest, question = _parsed_line(answers)
                holds = self._digest(question) == digest
            self._holding[answers] = holds
        return holds

    def _line(self, question: Question) -> str:
        if question not in self._lines:
            self._lines[question] = f"{self._digest(question)} {json.dumps(question)}"
        return self._lines[question]

    def _answer(self, question: Question) -> Any:
        if question not in self._answers:
            outer, self._recording = self._recording, None
            try:
                self._answers[question] = self._answerers[question[0]](*question[1:])
            finally:
                self._recording = outer
        return self._answers[question]

    def _digest(self, question: Question) -> str:
        text = ascii(self._answer(question))
        return _COMMON_DIGESTS.get(text) or digest_of(text.encode())


# Most questions have one of these answers.
_COMMON_DIGESTS = {text: digest_of(text.encode()) for text in ("True", "False", "0", "1", "2")}


@lru_cache(maxsize=1 << 15)
def _parsed_line(line: str) -> tuple[str, Question]:
    """An editor checks the same lines again after every edit."""
    digest, _, text = line.partition(" ")
    return digest, tuple([tuple(part) if type(part) is list else part for part in json.loads(text)])
