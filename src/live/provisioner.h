/* Keeps one ProvisioningRequest, with its templates, for each gang that the core says asks by one, and no other. It
 * compares the two afresh each time, so a new leader has nothing to take over. */
#pragma once

#include <stdbool.h>

struct provisioner;
struct scheduler;

struct provisioner *provisioner_create(struct scheduler *scheduler);
void provisioner_destroy(struct provisioner *provisioner); /* Accepts NULL. After the write queue. */

/* Before a pass: tells the core whether requests can be made. False while that is unknown; a pass follows once it is.
 */
bool provisioner_catch_up(struct provisioner *provisioner);
void provisioner_review(struct provisioner *provisioner); /* After one. */
