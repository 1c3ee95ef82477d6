/* Posts Kubernetes Events, on the lowest lane and as best it can. One that repeats is counted in the first one's
 * series. The queue is bounded, and when it is full the routine events of pods are the first to be dropped. */
#pragma once

#include "api/notice.h"

struct recorder;
struct scheduler;

struct recorder *recorder_create(struct scheduler *scheduler);
void recorder_destroy(struct recorder *recorder); /* Accepts NULL. */

void recorder_post(struct recorder *recorder, const struct notice *notice); /* Copies it. Ignores a zeroed one. */
void recorder_post_effect(struct recorder *recorder, const struct effect *effect);
