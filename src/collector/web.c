#include "collector/web.h"

const PmRoute pm_web_routes[] = {{0}};
