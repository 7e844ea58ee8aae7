"""The routes of the pages that span apps."""

from django.urls import URLPattern

app_name = "operations"
urlpatterns: list[URLPattern] = []
