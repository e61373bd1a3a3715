// What every page behind the login does.

import "./actions.js";
import "./forms.js";
import "./grid.js";
import "./searchbar.js";

// Some browsers keep a page in memory for the Back button, whatever its headers say. The login may have ended since.
addEventListener("pageshow", (event) => {
  if (event.persisted && document.querySelector("#log-out")) {
    document.body.replaceChildren();
    location.reload();
  }
});
