/* The data access library's names, in the spelling of the runtime's perf map. */
#pragma once

#include <glib.h>

/*
 * From "Cart`1[[System.Int64, System.Private.CoreLib]].Add(Int32)" and the name of its type, which
 * may be NULL, makes "Cart`1[System.Int64]::Add". NULL if it is not a method's name.
 */
char *pm_dotnet_method_name(const char *method, const char *type);
