/* The pre-flight: would `muster run` work on this cluster, and what would it do differently? It changes nothing. */
#pragma once

#include "api/config.h"
#include "kube/blocking.h"
#include "report/findings.h"

/* Borrows all of it. */
struct check {
    struct kube_client *client;
    const struct config *config;
    bool dry_run;                                 /* It is `muster run --dry-run` that is to work. */
    const char *account_namespace, *account_name; /* The service account that will run it; NULL for the caller. */
    struct findings *findings;
};

void check_cluster(const struct check *check);

/* Its parts. */
void check_permissions(const struct check *check);

/* The running gangs that Muster would disturb if it took over now. `core` has been given the objects, and no pass. */
struct core;
void check_cutover(const struct check *check, struct core *core, int64_t now_ms);

/* The running pods of other schedulers and of Volcano's controllers, noted while the pods are listed. */
struct rivals;
struct rivals *rivals_create(void);
void rivals_destroy(struct rivals *rivals);
void rivals_note_pod(struct rivals *rivals, struct json pod);
void check_autoscalers(const struct check *check, const char *pod); /* "namespace/name" of one that runs, or NULL. */
void check_rivals(const struct check *check, const struct rivals *rivals);
