// What every page behind the login does.

import "./actions.js";
import "./forms.js";
import "./grid.js";
import "./searchbar.js";
