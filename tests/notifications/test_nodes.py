"""Real servers tell of runs, through a real mail server and a chat's receiver."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.commands import assert_verify_passes
from tests.support.instance import LiveProject
from tests.support.mail import MailServer, link_in
from tests.support.processes import wait_until
from tests.support.webhooks import LOOPBACK

WATCH = """
from notifications.services import inboxes
from projects.models import *
User.objects.update(email="admin@example.com")
inboxes.choose(User.objects.get(), {{}}, [Project.objects.get(pk={})])
"""
AS_IF_A_MINUTE_AGO = """
from django.db.models import F
from tracking.models import RunEvent
RunEvent.objects.update(created_ms=F("created_ms") - 60_000)
"""
COUNT = """
from notifications.models import *
print(Message.objects.count(), Mail.objects.count(), Mail.objects.filter(due_ms=None, attempts=1).count())
"""


def test_two_nodes_tell_each_piece_of_news_once_and_a_backup_keeps_the_inbox(make_instance, receiver, tmp_path):
    smtp = MailServer().start()
    try:
        mail = {"SHORTLIST_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}", "SHORTLIST_PUBLIC_URL": "http://ml.example.com"}
        first = make_instance(**LOOPBACK, **mail).start()
        second = make_instance(**{k: v for k, v in first.environment.items() if k.startswith("SHORTLIST_")}).start()
        live = first.new_project()
        nodes = [live, LiveProject(second, live.id, live.path, live.token)]
        first.shell(WATCH.format(live.id))
        live.api().post("webhooks", name="chat", url=receiver.url, topics=["run.failed", "run.finished"], is_chat=True)
        experiments = [live.api().new_experiment(f"sweep{n}") for n in range(10)]
        runs = [live.api().new_run(experiments[n % 10]) for n in range(100)]

        def end(n):
            nodes[n % 2].api().post("runs/update", run_id=runs[n], status="FAILED" if n < 20 else "FINISHED")

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(end, range(100)))
        first.shell(AS_IF_A_MINUTE_AGO)
        smtp.wait_for(10)
        receiver.wait_for(10)
        wait_until(lambda: first.shell(COUNT) == "10 10 10", "every mail's outcome")
    finally:
        smtp.stop()

    titles = [f"sweep{n}: 2 failed, 8 finished" for n in range(10)]
    assert sorted(each["Subject"].strip() for each in smtp.received) == [f"[{live.path}] {each}" for each in titles]
    assert link_in(smtp.received[0]).startswith(f"http://ml.example.com/{live.path}/-/ml/experiments/")
    assert sorted(each.json["text"].split("\n")[0] for each in receiver.received) == [
        f"{live.path}: {each}" for each in titles
    ]
    first.run("backup", tmp_path / "backup")
    copy = make_instance()
    copy.run("restore", tmp_path / "backup")
    assert copy.shell(COUNT) == "10 10 10"
    assert_verify_passes(copy)
