"""The one page of this protocol."""

from django.urls import path

from wandb_api.views import links

app_name = "wandb"
urlpatterns = [path("<project:project>/-/ml/open_wandb", links.follow_link, name="link")]
