"""Mail, through a real SMTP server."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from config.environment import mail as read_url
from database.fields import now_ms
from notifications.models import Mail, Topic
from notifications.news import Item, News
from notifications.services import inboxes, mails
from projects.models import Role, User
from projects.selectors import account_history
from projects.services import accounts, members, recovery
from tests.support.mail import link_in
from tests.support.notifications import after, run_jobs
from tests.support.pages import PASSWORD, Tab, client_of, html_of, person, submit
from tests.support.people import gitlab_as
from web.history import history_rows

ADDRESS, RESET, CHOICES = "/users/account/address", "/users/password/reset", "/users/notifications/settings"
NEW = "another long phrase"


@pytest.fixture
def ada(actor):
    user = person(actor, Role.MAINTAINER, "ada")
    User.objects.update(email="ada@example.com")
    return User.objects.get(pk=user.pk)


def tell(project, user, topic=Topic.RUN_FAILED, text="trial failed"):
    path = f"/{project.path}/-/ml/candidates/1"
    inboxes.tell(News(project, "sweep", path, [Item(topic, text, path, {}, "Why")]), [user.pk])


def sentences(user):
    return [row.sentence for row in history_rows(account_history(user))]


def test_bad_news_is_mailed_once_and_a_users_text_adds_no_header(project, ada, smtp):
    tell(project, ada, Topic.RUN_FINISHED)
    tell(project, ada, text="é\r\nBcc: bo@example.com\u2028failed")
    run_jobs()
    after(days=1)
    [mail] = smtp.received
    assert (mail["Subject"].strip(), mail["Bcc"]) == ("[team/vision] sweep: é Bcc: bo@example.com failed", None)
    assert (mail.recipients, mail.get_content_type()) == (["ada@example.com"], "text/plain")
    assert link_in(mail) == "http://testserver/team/vision/-/ml/candidates/1"


def test_mail_waits_while_the_server_is_down_and_the_page_says_why(project, ada, smtp):
    smtp.stop()
    tell(project, ada)
    run_jobs()
    assert "The mail server cannot be used" in html_of(client_of(ada).get(CHOICES))
    smtp.start()
    after(minutes=3)
    assert len(smtp.received) == 1
    assert "The mail server" not in html_of(client_of(ada).get(CHOICES))


@pytest.mark.parametrize(("answer", "attempts"), [("550 No such user", 1), ("451 Later", 8), ("530 Log in first", 8)])
def test_a_refusal_is_tried_again_only_if_that_may_help_and_not_for_ever(project, ada, smtp, answer, attempts):
    smtp.refusals[ada.email] = answer
    tell(project, ada)
    for _ in range(12):
        after(days=1)
    mail = Mail.objects.get()
    assert (mail.attempts, mail.due_ms, mail.error) == (
        attempts,
        None,
        f"The mail server refused the address ({answer}).",
    )


def test_someone_who_has_left_by_then_gets_no_mail(project, ada, smtp):
    tell(project, ada)
    ada.memberships.all().delete()
    run_jobs()
    assert (smtp.received, mails.waiting().count()) == ([], 0)


def test_a_password_is_never_sent_to_a_server_that_offers_no_tls(project, ada, smtp, settings):
    assert read_url("smtp://me:secret@mail.example.com", "example.com").starts_tls
    settings.EMAIL_USE_TLS = True
    tell(project, ada)
    run_jobs()
    assert (smtp.received, "STARTTLS" in Mail.objects.get().error) == ([], True)


def test_an_address_counts_once_its_link_is_opened_by_that_account(actor, ada, smtp):
    client = client_of(ada)
    assert "not your password" in submit(client, ADDRESS, address="new@example.com", password="wrong")
    submit(client, ADDRESS, address="new@example.com", password=PASSWORD)
    [link] = map(link_in, smtp.received)
    assert client_of(person(actor, Role.OWNER)).post(link).status_code == 404
    html_of(client.get(link))
    assert User.objects.get(pk=ada.pk).email == "ada@example.com"
    assert "Mail goes to new@example.com" in submit(client, link)
    assert client.get(link).status_code == 404
    assert "You get no mail" in submit(client, ADDRESS, password=PASSWORD)
    assert sentences(ada) == [
        "Removed the mail address new@example.com",
        "Set the mail address to new@example.com",
        "Asked for a link to confirm the mail address new@example.com",
    ]


def test_an_address_that_a_superuser_changes_is_in_the_history(ada):
    ada.email = "other@example.com"
    accounts.save_account(User.objects.create_superuser("root"), ada)
    [row] = history_rows(account_history(ada))
    assert (row.entry.author, row.entry.key, row.note) == ("root", "other@example.com", "It was “ada@example.com”.")


def test_an_account_gets_five_links_to_confirm_an_address_in_an_hour(ada, smtp, monkeypatch):
    client = client_of(ada)
    pages = [submit(client, ADDRESS, address=f"new{n}@example.com", password=PASSWORD) for n in range(6)]
    assert (["5 links within an hour" in page for page in pages], len(smtp.received)) == ([False] * 5 + [True], 5)
    monkeypatch.setattr(recovery, "now_ms", lambda: now_ms() + 3_600_000)
    assert "To finish" in submit(client, ADDRESS, address="new@example.com", password=PASSWORD)


@pytest.mark.parametrize("typed", ["ada", " @Ada ", "ADA@example.com"])
def test_a_link_resets_a_password_once_and_ends_the_sessions(ada, smtp, typed):
    earlier, client = client_of(ada), Client()
    for _ in range(3):
        submit(client, RESET, account=typed)
        run_jobs()
    [link] = map(link_in, smtp.received)
    assert "too common" in submit(client, link, new_password1="password", new_password2="password")
    assert "Changed your password" in submit(client, link, new_password1=NEW, new_password2=NEW)
    assert User.objects.get(pk=ada.pk).check_password(NEW)
    assert sentences(ada) == ["Reset the password by a link to ada@example.com"]
    assert (client.get(link).status_code, earlier.get("/users/account").status_code) == (404, 302)


def test_asking_for_a_reset_tells_nothing_of_the_account(actor, ada, smtp):
    person(actor, Role.GUEST, "unmailed")
    User.objects.filter(pk=ada.pk).update(is_active=False)
    for typed in "ada", "unmailed", "nobody", "@", "x" * 5000:
        assert "If that account has a mail address" in submit(Client(), RESET, account=typed)
    assert not Mail.objects.exists()


@pytest.mark.parametrize("secret", ["", "1", "{pk}.", "{pk}.zzzzzzzzzzzzzzzz-a", "9" * 30 + ".a-b", "{pk}.%C3%A9-a"])
def test_a_forged_link_is_refused(ada, secret):
    for path in "/users/password/new", f"{ADDRESS}/confirm":
        assert client_of(ada).get(f"{path}?secret={secret.format(pk=ada.pk)}").status_code == 404


def test_an_invitation_is_mailed_once_or_else_its_link_is_shown(project, ada, smtp):
    url, fields = f"/{project.path}/-/settings/invitations/new", {"name": "Bo", "address": "bo@example.com"}
    tab = Tab(client_of(ada), url)
    assert "Mailed the invitation" in html_of(tab.send(**fields))
    tab.send(**fields)
    [mail] = smtp.received
    assert "team/vision" in html_of(Client().get(link_in(mail)))
    smtp.stop()
    page = html_of(Tab(client_of(ada), url).send(**fields))
    assert "It was not mailed. The mail server cannot be used" in page
    assert "/users/invitation?secret=" in page


def test_without_the_setting_no_page_offers_mail(project, ada):
    tell(project, ada)
    assert not Mail.objects.exists()
    assert "Forgot" not in html_of(Client().get("/users/sign_in"))
    assert "Inbox and mail" not in html_of(client_of(ada).get(CHOICES))
    assert "sends no mail" in html_of(Client().get(RESET), 404)


@pytest.mark.parametrize(
    ("url", "read"),
    [
        ("smtp://localhost", ("localhost", 25, "", "", False, False, "Shortlist <shortlist@ml.example.com>")),
        ("smtp://a%40b:p%2F@host?from=ml+x@example.com", ("host", 587, "a@b", "p/", True, False, "ml+x@example.com")),
        ("smtp://relay:2525?tls=off&from=a@b.c", ("relay", 2525, "", "", False, False, "a@b.c")),
        ("smtps://host?from=a@b.c", ("host", 465, "", "", False, True, "a@b.c")),
    ],
)
def test_the_url_is_read(url, read):
    assert read_url(url, "ml.example.com") == read


@pytest.mark.parametrize(
    ("url", "public", "words"),
    [
        ("mail.example.com", "a", "must look like"),
        ("smtp://host?tls=maybe", "a", "takes only"),
        ("smtp://host?from=nobody", "a", "one mail address"),
        ("smtp://me@host", "a", "both a user and a password"),
        ("smtp://me:gr%C3%BCn@host", "a", "in ASCII"),
        ("smtp://host", None, "needs SHORTLIST_PUBLIC_URL"),
    ],
)
def test_a_wrong_url_is_refused(url, public, words):
    with pytest.raises(ImproperlyConfigured, match=words):
        read_url(url, public)


def test_an_invitation_that_was_mailed_to_someone_ends_when_they_leave(actor, ada, smtp):
    owner = client_of(person(actor, Role.OWNER))
    Tab(owner, f"/{actor.project.path}/-/settings/invitations/new").send(name="Someone", address="ADA@example.com")
    members.remove_member(actor, ada)
    assert Client().get(link_in(smtp.received[0])).status_code == 404


def test_an_account_with_a_random_password_can_ask_for_its_first(db, smtp):
    root = gitlab_as(User.objects.create_superuser("root"))
    root("POST", "users", username="bo", email="bo@example.com", force_random_password=True)
    submit(Client(), RESET, account="bo")
    run_jobs()
    assert [each.recipients for each in smtp.received] == [["bo@example.com"]]
