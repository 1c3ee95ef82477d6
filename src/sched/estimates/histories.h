/* The last runs of each kind of gang. Past HISTORIES_MAX kinds, the one that has gone longest without a run is dropped.
 */
#pragma once

#include "model/usage.h"

struct histories *histories_create(void);
void histories_destroy(struct histories *histories);

void histories_add(struct histories *histories, uint64_t id, int64_t run_ms);
int64_t histories_longest_of_ms(const struct histories *histories, uint64_t id); /* 0 if it has no run. */
int64_t histories_longest_ms(const struct histories *histories);                 /* Of any kind. */

void histories_save(const struct histories *histories, GArray *runs);    /* Appends struct run_history. */
void histories_restore(struct histories *histories, const GArray *runs); /* In place of all that it has. */
