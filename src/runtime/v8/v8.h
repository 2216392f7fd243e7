/* V8 in Node.js: the state behind the hooks of pm_v8_runtime. */
#pragma once

#include "runtime/runtime.h"
#include "runtime/v8/builtins.h"
#include "runtime/v8/layout.h"

extern const PmRuntimeType pm_v8_runtime;

/* What `recognise` returns, once it has found these two in the binary. */
void *pm_v8_create(const PmV8Layout *layout, const PmV8Builtins *builtins);
