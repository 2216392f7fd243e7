#include "cli/profile_output.h"
