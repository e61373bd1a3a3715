// What every page behind the login does.

import "./actions.js";
import "./forms.js";
import "./grid.js";
import "./menus.js";
import "./place.js";
import "./searchbar.js";
import "./where.js";
