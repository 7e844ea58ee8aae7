"""Django's settings. Operators change them through the SHORTLIST_* variables in docs/settings.md."""

import gc
from importlib.metadata import version
from pathlib import Path

from django.utils.functional import SimpleLazyObject

from config import environment

# By default Python looks for cycles after every 700 new objects, which slows start-up and every bulk read.
gc.set_threshold(50_000)

RELEASE = version("shortlist")
BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = Path(environment.text("DATA_DIR") or "shortlist-data").expanduser().resolve()

DEBUG = False
# Lazy, so that loading the settings writes nothing.
SECRET_KEY = environment.text("SECRET_KEY") or SimpleLazyObject(lambda: environment.stored_secret_key(DATA_DIR))
ADMIN_PASSWORD = environment.text("ADMIN_PASSWORD")

_public = environment.public_url(environment.text("PUBLIC_URL"))
PUBLIC_URL = _public.geturl()
PATH_PREFIX = _public.path
FORCE_SCRIPT_NAME = PATH_PREFIX or None
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.hosts("ALLOWED_HOSTS")]
if _public.hostname:
    ALLOWED_HOSTS.append(environment.host_in_url(_public.hostname))
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
TRUSTED_PROXIES = environment.networks("TRUSTED_PROXIES")

SESSION_COOKIE_NAME = "shortlist_session"
CSRF_COOKIE_NAME = "shortlist_csrf"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{PATH_PREFIX}/"

DATABASES = {"default": environment.database(environment.text("DATABASE_URL"), DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": environment.storage(environment.text("STORAGE_URL"), DATA_DIR),
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"},
}
MAX_FILE_BYTES = environment.number("MAX_FILE_BYTES", 50 * 1024**3)
PROJECT_QUOTA = environment.size("PROJECT_QUOTA")
IDLE_TIMEOUT = environment.number("IDLE_TIMEOUT", 60)
WEBHOOK_ALLOWED_NETWORKS = environment.networks("WEBHOOK_ALLOWED_NETWORKS")
METRICS_TOKEN = environment.bearer_token("METRICS_TOKEN")
# `config.cli` acts on it, for `serve` alone.
LOG_FORMAT = environment.choice("LOG_FORMAT", "text", "json")

_mail = environment.mail(environment.text("EMAIL_URL"), _public.hostname)
EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD, EMAIL_USE_TLS, EMAIL_USE_SSL, DEFAULT_FROM_EMAIL = _mail
EMAIL_TIMEOUT = 10
PASSWORD_RESET_TIMEOUT = 3600

OIDC_ISSUER = environment.issuer("OIDC_ISSUER")
OIDC_CLIENT_ID = environment.text("OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = environment.text("OIDC_CLIENT_SECRET")
OIDC_NAME = environment.text("OIDC_NAME")
OIDC_ALLOW = environment.sign_on_rules("OIDC_ALLOW")
OIDC_SCOPES = environment.items("OIDC_SCOPES")
OIDC_GROUPS_CLAIM = environment.text("OIDC_GROUPS_CLAIM") or "groups"
# Far more would reach back past the first date that Python knows.
OIDC_MAX_HOURS = min(environment.number("OIDC_MAX_HOURS", 7 * 24), 1_000_000)
PASSWORDS = environment.choice("PASSWORDS", "on", "off") == "on"
environment.check_sign_on(OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET, has_passwords=PASSWORDS)

STATIC_URL = f"{PATH_PREFIX}/static/"
# `serve` empties it, so its name is one that no folder of the operator's would have.
STATIC_ROOT = DATA_DIR / "shortlist-static"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_STATIC_PREFIX = "/static/"
WHITENOISE_KEEP_ONLY_HASHED_FILES = True
WHITENOISE_ALLOW_ALL_ORIGINS = False

INSTALLED_APPS = [
    "config.serving",
    "operations",
    "imports",
    "wandb_api",
    "registry",
    "traces",
    "tracking",
    "notifications",
    "packages_app",
    "web",
    "projects",
    "jobs",
    "axes",
    "config.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "config.middleware.log_requests",
    "config.middleware.release_database",
    "config.middleware.check_request",
    "config.middleware.serve_api",
    # The rest is for pages only.
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "web.middleware.GZipPagesMiddleware",
    "web.middleware.PageMiddleware",
    "web.submissions.SubmissionMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "config.middleware.admit_large_forms",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
if METRICS_TOKEN:
    MIDDLEWARE.insert(0, "config.serving.monitoring.count_requests")

ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "web.pages.project_context",
            ],
            "libraries": {
                "shortlist": "web.tags",
                "leaderboard": "tracking.views.tags",
                "notifications": "notifications.views.tags",
                "registry": "registry.views.tags",
                "sign_on": "projects.views.tags",
                "traces": "traces.views.tags",
            },
        },
    },
]

AUTH_USER_MODEL = "projects.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    # Without it, the sessions that a password began end too.
    *(["django.contrib.auth.backends.ModelBackend"] if PASSWORDS else []),
    "projects.backends.SignOnBackend",
    "projects.backends.SignInLinkBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "operations:projects"
CSRF_FAILURE_VIEW = "web.errors.csrf_failure"
AXES_LOCKOUT_CALLABLE = "projects.views.account.locked_out"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
# A failed attempt is stored with its form, whose `next` may be an invitation's link.
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "next"]
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False  # projects.admin has one.

REST_FRAMEWORK = {"EXCEPTION_HANDLER": "web.api.responses.exception_handler"}

USE_I18N = False
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"class": "config.logs.redaction.TextFormatter", "format": "%(asctime)s %(levelname)s %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "shortlist": {"level": "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        # The request log already has a line for each refusal.
        "django.request": {"level": "ERROR"},
    },
}
