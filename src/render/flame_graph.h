#pragma once

#include "profile/profile.h"

/* A self-contained SVG with no script. Each frame's tooltip gives its name and share. */
void pm_flame_graph_write(GString *out, const PmProfile *profile);
