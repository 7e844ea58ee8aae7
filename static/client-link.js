// Only a script can read what follows the # in a link that the MLflow client printed.
"use strict";

location.replace(`${document.querySelector("[data-onward]").href}?${new URLSearchParams({ to: location.hash })}`);
