"""Evaluates a helmfile's templates with helm. Nothing is run, and nothing outside the project is read."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from podfit.apps.helmfile import functions
from podfit.apps.helmfile.environment import Environment, place_of, with_printed_values
from podfit.apps.helmfile.files import HelmfileFiles
from podfit.apps.helmfile.functions import FILE_FUNCTIONS, Question
from podfit.apps.helmfile.gaps import RENDER_IT_YOURSELF, Gap, Unreadable, placeholder, unknown
from podfit.apps.helmfile.spans import RenderedSource
from podfit.apps.helmfile.trees import mappings_in
from podfit.model.record import Record, field, replace
from podfit.model.span import Span
from podfit.render.go_template import NO_VALUE, evaluate
from podfit.render.layout import NotRendered, joined, with_text
from podfit.render.programs import Programs
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

# Each path that a template works out for itself costs one more run of helm.
_MAX_COMPUTED_PATHS = 40
_FIELD = re.compile(r"\{\{\s*((?:\.[^\W\d]\w*)+)\s*\}\}")
# A template with a bare dot may read any part of its data.
_WHOLE_DATA = re.compile(r"(?<![\w)])[.$](?![\w.])")


class Context(Record, eq=False, order=False):
    """What a template is given."""

    environment: Environment
    data: Mapping[str, object]


class _Job(Record, eq=False, order=False):
    text: str
    # Paths start here, and so do the files that hold named templates.
    folder: str
    data: Mapping[str, object]
    helpers: list[TextFile]
    # This placeholder stands for a value that is not set. If it is empty, such a value is a failure.
    unset: str = ""
    answers: dict[Question, object] = field(default_factory=dict)
    # These are the texts that it may pass to `tpl`.
    nested: list[TextFile] = field(default_factory=list)
    # It has asked for these files, which the project lacks.
    absent: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return repr((self.text, self.folder, self.data, self.unset))


class Templates:
    def __init__(self, files: HelmfileFiles, programs: Programs, variables: Mapping[str, str]) -> None:
        """`variables` stand in for the environment variables."""
        self.files = files
        self.variables = variables
        self._programs = programs
        self._outputs: dict[str, str] = {}

    def mappings(self, template: TextFile, folder: str, context: Context) -> tuple[list[Node], list[Gap]]:
        """Return the documents that a template writes. Raise Unreadable if there are none to be had."""
        output, gaps = self._render(template, folder, context, Span(template.path))
        source = RenderedSource(output, template, context.environment.all_values)
        try:
            return mappings_in(output, template if output == template.text else source), gaps
        except Unreadable:
            # A placeholder that stands for several lines spoils the YAML, and is then the real cause.
            causes = [*gaps, *self._unknown_calls(template)]
            if not causes:
                raise
            raise Unreadable(causes[0].span, causes[0].reason, causes[0].cause, causes[0].source) from None

    def scalar(self, template: Node, folder: str, context: Context) -> tuple[Node, list[Gap]]:
        """Return the text that a field of a release stands for. Raise Unreadable if its template fails."""
        if "{{" not in template.text:
            return template, []
        span = template.span
        output, gaps = self._render(TextFile(span.path, template.text), folder, context, span)
        return with_text(template, output), [replace(gap, span=span, keys=()) for gap in gaps]

    def render_ahead(self, templates: Iterable[tuple[str, Context]]) -> None:
        """Evaluate files of one environment in one run of helm. Those that fail are tried alone later."""
        jobs = []
        for path, context in templates:
            with suppress(Unreadable):
                jobs.append(self._job(self.files.read(path).text, posixpath.dirname(path), context))
        distinct = {
            job.key: job
            for job in jobs
            if not job.helpers and _with_fields_filled(job.text, job.data) is None
        }
        self._render_together([job for key, job in distinct.items() if key not in self._outputs])

    def _render_together(self, jobs: Sequence[_Job]) -> None:
        if len(jobs) < 2:
            return
        try:
            outputs = self._evaluate(jobs)
        except NotRendered as error:
            if error.cause == "render-failed":
                self._render_together(jobs[: len(jobs) // 2])
                self._render_together(jobs[len(jobs) // 2 :])
        else:
            self._outputs.update(zip((job.key for job in jobs), outputs, strict=True))

    def _render(self, template: TextFile, folder: str, context: Context, span: Span) -> tuple[str, list[Gap]]:
        environment = context.environment
        gaps = list(environment.gaps_in(template, self.variables))
        if (output := _with_fields_filled(template.text, context.data)) is not None:
            return output, gaps
        job = self._job(template.text, folder, context)
        try:
            output = self._outputs[job.key] if job.key in self._outputs else self._output(job)
        except NotRendered as error:
            # helmfile would fail too, unless its command line gives the values that are missing.
            job, output = self._second_try(job, error, span, [*gaps, *self._unknown_calls(template)])
            # It works once values may be unset, so that is the first thing to mend.
            gaps.insert(0, _failure(error, span).gap)
        for other in (*job.helpers, *job.nested):
            gaps += (replace(gap, keys=()) for gap in environment.gaps_in(other, self.variables))
        for path in job.absent:
            places = [
                place_of(action, start, template)
                for start, action in functions.actions(template.text)
                if ("readFile", path) in functions.calls(action)
            ]
            gaps += (unknown("file", "", *place) for place in places or [(span, ())])
        return output, gaps

    def _second_try(
        self, job: _Job, error: NotRendered, span: Span, causes: Sequence[Gap]
    ) -> tuple[_Job, str]:
        if error.cause == "render-failed" and not job.unset:
            job = _allowing_unset(job, "key")
            with suppress(NotRendered):
                return job, self._output(job)
        if error.cause == "render-failed" and causes:
            raise Unreadable(causes[0].span, causes[0].reason, causes[0].cause, causes[0].source)
        raise _failure(error, span)

    def _unknown_calls(self, template: TextFile) -> list[Gap]:
        return [
            unknown(kind, name, template.span(start, start + len(action)))
            for start, action in functions.actions(template.text)
            for kind, name in functions.unknown_calls(action, self.variables)
        ]

    def _job(self, text: str, folder: str, context: Context) -> _Job:
        actions = [action for _, action in functions.actions(text)]
        code, helpers = " ".join(actions), []
        if re.search(r"\b(?:include|template|tpl)\b", code):
            paths = filter(self.files.is_file, self.files.matching(folder, "_*.tpl"))
            helpers = list(map(self.files.read, paths))
        # With less data, more releases share one run of helm.
        reads_all = bool(_WHOLE_DATA.search(code))
        data = {key: value for key, value in context.data.items() if reads_all or key in code}
        job = _Job(text, folder, data, helpers)
        for action in actions:
            for function, path in functions.calls(action):
                if function in FILE_FUNCTIONS and path and self._exists(joined(folder, path)):
                    self._answer(job, (function, folder, path))
        if hidden := context.environment.hidden:
            return _allowing_unset(job, "secret" if hidden[0].cause == "secret" else "key")
        return job

    def _output(self, job: _Job) -> str:
        for _ in range(_MAX_COMPUTED_PATHS):
            try:
                return self._evaluate([job])[0]
            except NotRendered as error:
                question = functions.unanswered_question(str(error))
                if question is None or question in job.answers:
                    raise
                self._answer(job, question)
        raise NotRendered(f"it works out over {_MAX_COMPUTED_PATHS} paths", "limit")

    def _evaluate(self, jobs: Sequence[_Job]) -> list[str]:
        answers = {question: answer for job in jobs for question, answer in job.answers.items()}
        helpers = "".join(self._for_helm(helper.text, job) for job in jobs for helper in job.helpers)
        outputs = evaluate(
            [(self._for_helm(job.text, job), job.data) for job in jobs],
            self._programs,
            missing_key_error=not jobs[0].unset,
            definitions=functions.definitions(answers) + helpers,
        )
        return [output.replace(NO_VALUE, jobs[0].unset or NO_VALUE) for output in outputs]

    def _for_helm(self, text: str, job: _Job) -> str:
        return functions.for_helm(text, job.folder, self.variables)

    def _exists(self, path: str | None) -> bool:
        return self.files.is_file(path) or self.files.paths.folder(path) is not None

    def _answer(self, job: _Job, question: Question) -> None:
        function, folder, written = question
        paths, path = self.files.paths, joined(folder, written)
        is_file, directory = self.files.is_file(path), paths.folder(path)
        answer: object
        if function in ("isFile", "isDir"):
            answer = is_file if function == "isFile" else directory is not None
            if path is None or paths.real(path) is None:
                job.absent.append(written)
        elif function == "readFile" and path and is_file:
            file = self.files.read(path)
            answer = file.text
            if "{{" in file.text and "tpl" in job.text:
                job.answers["tpl", file.text] = self._for_helm(file.text, job)
                job.nested.append(file)
        elif function != "readFile" and directory is not None:
            answer = self._listing(job, question, directory)
        else:
            answer = placeholder("file") if function == "readFile" else []
            job.absent.append(written)
        job.answers[question] = answer

    def _listing(self, job: _Job, question: Question, directory: str) -> list[object]:
        function, folder, written = question
        names = self.files.paths.names_in(directory)
        are_files = {name: self.files.is_file(posixpath.join(directory, name)) for name in names}
        paths = [posixpath.normpath(posixpath.join(written, name)) for name in names if are_files[name]]
        if "readFile" in job.text:
            for path in paths:
                self._answer(job, ("readFile", folder, path))
        if function == "readDir":
            return list(paths)
        return [{"Name": name, "IsDir": not is_file} for name, is_file in are_files.items()]


def _allowing_unset(job: _Job, kind: str) -> _Job:
    unset = placeholder(kind)
    return replace(job, unset=unset, data=with_printed_values(job.data, job.text, unset))


def _failure(error: NotRendered, span: Span) -> Unreadable:
    if error.cause != "render-failed":
        return Unreadable(span, f"a template in {span.path} is not evaluated: {error}", error.cause)
    return Unreadable(span, f"a template in {span.path} fails: {error}; {RENDER_IT_YOURSELF}", error.cause)


def _with_fields_filled(text: str, data: Mapping[str, object]) -> str | None:
    """Return the output of a template that only prints plain fields of its data, which needs no helm."""
    pieces = _FIELD.split(text)
    if any("{{" in piece for piece in pieces[::2]):
        return None
    for position in range(1, len(pieces), 2):
        value: Any = data
        for key in pieces[position].split(".")[1:]:
            value = value.get(key) if isinstance(value, Mapping) else None
        if not isinstance(value, str | int):
            return None
        pieces[position] = str(value).lower() if isinstance(value, bool) else str(value)
    return "".join(pieces)
