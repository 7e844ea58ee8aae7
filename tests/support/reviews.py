"""Makes traces to review, and fills in their form as a person would."""

from tests.support.pages import Tab
from traces import records
from traces.models import Assessment
from traces.services import infos, spans

ML = "/team/vision/-/ml"


def log(actor, eid, inputs=None, outputs=None, *, start_ms=1000, attributes=None, more_spans=(), **about):
    """Log a trace whose root span has these inputs and outputs."""
    experiment = actor.project.experiments.get(number=0)
    ends = {key: value for key, value in ((records.INPUTS, inputs), (records.OUTPUTS, outputs)) if value is not None}
    root = records.Span("a" * 16, "answer", 0, 10**9, attributes=ends | (attributes or {}))
    spans.log_spans(actor, experiment, {eid: [root, *more_spans]})
    return infos.log_trace(actor, experiment, records.TraceInfo(eid, start_ms, **{"state": "OK"} | about))


def scored(name, value, **about):
    return records.Assessment(name, "feedback", value, **about)


def human_answers(**where):
    rows = Assessment.objects.filter(source_type="HUMAN", **where).order_by("name", "source_id")
    return [(row.source_id, row.name, row.value, row.rationale) for row in rows]


class ReviewTab(Tab):
    """The review form of a page. Its fields are given by their questions' names."""

    def __init__(self, client, url):
        response = client.get(url)
        self.questions = response.context["form"].questions
        super().__init__(client, url, html=response.text)

    def answer(self, reasons=None, other_fields=None, **answers):
        index = {question.name: number for number, question in enumerate(self.questions)}
        typed = {f"answer_{index[name]}": value for name, value in answers.items()}
        typed |= {f"reason_{index[name]}": value for name, value in (reasons or {}).items()}
        return self.send(**typed, **other_fields or {})

    def add(self, name, type, answer, reason=""):
        return self.send(new_name=name, new_type=type, new_answer=answer, new_reason=reason)
