/* How far pre-bind has come for a pod. */
#pragma once

enum readiness { PREBIND_READY, PREBIND_PENDING, PREBIND_FAILED }; /* The greater is the worse. */
