/* The pods that the controller of a batch/v1 Job would make first, for asking about a Job before it is submitted. */
#pragma once

#include "json/json.h"

enum { JOB_PODS_MAX = 100000 };

/* A JSON array of Pods, named JOB-0, JOB-1 and so on. The caller frees it. NULL if there would be too many. */
GString *job_pods(struct json job);
