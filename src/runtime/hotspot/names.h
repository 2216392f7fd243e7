/* How Java's methods are spelled. */
#pragma once

#include "runtime/hotspot/layout.h"

/* The text of the Symbol at `address`; NULL if that cannot be one. */
char *pm_hotspot_symbol_read(const PmHotspotVm *vm, const PmMemory *memory, guint64 address);

/* "shop.Cart.add" for "shop/Cart" and "add", without the numbers that differ from run to run. */
char *pm_hotspot_function_name(const char *class_name, const char *method_name);

/* "shop/Cart.java" for "shop/Cart" and "Cart.java". */
char *pm_hotspot_file_name(const char *class_name, const char *source_name);
