/* A gang dialect: one API for saying which pods start together. Each has a file in this folder; CONTRIBUTING.md
 * says where it is listed. The core does not know one from another. */
#pragma once

#include "api/condition.h"
#include "api/decode/pod.h"

/* A group's status as the server has it: the dialect_data of its spec. Each dialect fills what it has. */
struct stored_status {
    const char *phase; /* Never NULL. */
    int64_t running, succeeded, failed;
    struct condition condition;  /* The one that says whether the gang is scheduled. */
    struct condition disruption; /* DisruptionTarget. */
    bool has_stale_condition;
    const char *foreign_conditions; /* Other writers' conditions as JSON, with commas between, or NULL. */
    const char *occupied_by, *owning_job;
    const struct made_group *made; /* NULL unless the group controller made the group. */
};

struct dialect {
    /* The group that a pod names in this dialect's way; zeroed if it names none. */
    struct membership (*read_membership)(struct reader *reader, const struct pod_fields *pod);
    void (*read_group)(struct reader *reader, struct group_spec *group, struct stored_status *stored);
    /* As encode_group_status. NULL if the dialect has no status. */
    bool (*encode_status)(struct api_request *request, const struct api_served *served, const struct group_spec *group,
                          const struct group_status *status, int64_t now_ms);
};

extern const struct dialect volcano_dialect, coscheduling_dialect, workload_dialect, native_dialect;
extern const struct dialect *const dialects[DIALECT_COUNT];

amounts read_min_resources(struct reader *reader, struct json map); /* Without quota-style keys or zeros. */
uint32_t read_min_member(struct reader *reader, struct json value);
/* The quorum of a native policy, `gang` or `basic`. */
uint32_t read_native_policy(struct reader *reader, struct json parent, const char *key);

/* The phase and the three counts, for the dialects that have them. */
void stored_status_read_counts(struct reader *reader, struct stored_status *stored);
bool stored_status_has_counts(const struct stored_status *stored, const char *phase, const struct group_status *status);
/* A merge patch with those written, and "status" still open. */
struct json_writer status_begin_patch(const struct group_spec *group, const char *phase,
                                      const struct group_status *status);
void status_end_patch(struct api_request *request, struct json_writer *writer, const struct api_served *served,
                      const struct group_spec *group);

/* Its quorum is bound, or was when its members began to end. */
static inline bool group_has_started(const struct group_status *status)
{
    return status->phase == PHASE_RUNNING || status->phase == PHASE_COMPLETING || status->phase == PHASE_COMPLETED;
}
