#include "api/dialects/dialect.h"
#include "api/kinds.h"
#include "api/provisioning.h"
#include "api/usage_format.h"
#include "live/check/check.h"
#include "json/writer.h"

#define CHECK "permissions"
#define VOLCANO "scheduling.volcano.sh"
#define RESOURCE "resource.k8s.io"
#define LEASES "coordination.k8s.io"

enum need {
    TO_READ,
    TO_READ_MORE,
    TO_REPORT_RESERVATIONS,
    TO_SCHEDULE,
    TO_STORE_CREDIT,
    TO_MAKE_GROUPS,
    TO_MAKE_QUEUE,
    TO_LEAD,
    TO_KEEP_USAGE,
    TO_EVICT,
    TO_ALLOCATE,
    TO_PROVISION
};

static const char *const purposes[] = {
    [TO_READ] = "to read the cluster",
    [TO_READ_MORE] = "to take those into account",
    [TO_REPORT_RESERVATIONS] = "to say which gangs overlap a Reservation",
    [TO_SCHEDULE] = "to schedule",
    [TO_STORE_CREDIT] = "to remember which pods have succeeded",
    [TO_MAKE_GROUPS] = "by the group controller",
    [TO_MAKE_QUEUE] = "to make the Queue default for Volcano's webhooks",
    [TO_LEAD] = "for leader election",
    [TO_KEEP_USAGE] = "to store past use, for `muster usage` and the next leader",
    [TO_EVICT] = "to preempt, and to undo a broken start",
    [TO_ALLOCATE] = "to allocate devices",
    [TO_PROVISION] = "to ask for nodes by ProvisioningRequests",
};

struct rule {
    enum need need;
    const char *group, *resource, *verbs;
};

/* Beside list and watch of every kind, and what each dialect asks. */
static const struct rule rules[] = {
    {TO_READ, "", "pods", "get"},
    {TO_READ, "batch", "jobs", "get"},
    {TO_READ, "apps", "statefulsets", "get"},
    {TO_READ, "apps", "replicasets", "get"},
    {TO_SCHEDULE, "", "pods/binding", "create"},
    {TO_SCHEDULE, "", "pods/status", "patch"},
    {TO_SCHEDULE, "", "persistentvolumes", "patch"},
    {TO_SCHEDULE, "", "persistentvolumeclaims", "patch"},
    {TO_SCHEDULE, VOLCANO, "queues/status", "patch"},
    {TO_SCHEDULE, "events.k8s.io", "events", "create patch"},
    {TO_REPORT_RESERVATIONS, "muster.scheduler", "reservations/status", "patch"},
    {TO_MAKE_GROUPS, VOLCANO, "podgroups", "create"},
    {TO_MAKE_GROUPS, "", "pods", "patch"},
    {TO_MAKE_GROUPS, "", "pods/finalizers", "update"},
    {TO_MAKE_QUEUE, VOLCANO, "queues", "create"},
    {TO_LEAD, LEASES, "leases", "get list watch create update"},
    {TO_KEEP_USAGE, "", "configmaps", "get create update"},
    {TO_EVICT, "", "pods", "delete"},
    {TO_ALLOCATE, RESOURCE, "resourceclaims", "create patch"},
    {TO_ALLOCATE, RESOURCE, "resourceclaims/status", "patch"},
    {TO_ALLOCATE, RESOURCE, "resourceclaims/binding", "patch"},
    {TO_PROVISION, PROVISIONING_GROUP, PROVISIONING_RESOURCE, "list watch create delete"},
    {TO_PROVISION, "", "podtemplates", "create deletecollection"},
};

struct review {
    const struct check *check;
    guint asked, granted;
    GError *error; /* Ends the review. */
};

static void write_account(struct json_writer *writer, const struct check *check)
{
    json_write_printf(writer, "user", "system:serviceaccount:%s:%s", check->account_namespace, check->account_name);
    json_begin_array(writer, "groups");
    json_write_string(writer, NULL, "system:authenticated");
    json_write_string(writer, NULL, "system:serviceaccounts");
    json_write_printf(writer, NULL, "system:serviceaccounts:%s", check->account_namespace);
    json_end_array(writer);
}

static bool is_allowed(struct review *review, const struct rule *rule, const char *verb, const char *namespace)
{
    const struct check *check = review->check;
    g_auto(GStrv) parts = g_strsplit(rule->resource, "/", 2);
    g_autoptr(GString) body = g_string_new(NULL);
    struct json_writer writer = {.out = body};
    json_begin_object(&writer, NULL);
    json_begin_object(&writer, "spec");
    if (check->account_name)
        write_account(&writer, check);
    json_begin_object(&writer, "resourceAttributes");
    json_write_string(&writer, "verb", verb);
    json_write_string(&writer, "group", rule->group);
    json_write_string(&writer, "resource", parts[0]);
    json_write_string(&writer, "subresource", parts[1]);
    json_write_string(&writer, "namespace", namespace);
    if (rule->need == TO_KEEP_USAGE && !g_str_equal(verb, "create"))
        json_write_string(&writer, "name", USAGE_DEFAULT_NAME);
    while (writer.depth)
        json_end_object(&writer);
    g_autofree char *path =
        kube_path("authorization.k8s.io/v1", check->account_name ? "subjectaccessreviews" : "selfsubjectaccessreviews",
                  NULL, NULL, NULL);
    g_auto(owned_kube_reply) reply = {0};
    return kube_post(check->client, path, body->str, &reply, &review->error) &&
           json_is_true(json_path(reply.body, "status.allowed"));
}

static void review_rule(struct review *review, const struct rule *rule)
{
    const struct check *check = review->check;
    if ((check->dry_run && rule->need != TO_READ && rule->need != TO_READ_MORE) ||
        (rule->need == TO_PROVISION && !check->config->provisioning_class) ||
        (rule->need == TO_MAKE_GROUPS && !check->config->group_controller) ||
        (rule->need == TO_MAKE_QUEUE && !check->config->policy.manages_queues))
        return;
    const char *namespace = NULL;
    if (rule->need == TO_LEAD || rule->need == TO_KEEP_USAGE)
    namespace = check->account_name ? check->account_namespace : kube_client_config(check->client)->namespace;
    bool is_optional = rule->need == TO_READ_MORE || rule->need == TO_REPORT_RESERVATIONS ||
                       rule->need == TO_STORE_CREDIT || rule->need == TO_MAKE_QUEUE || rule->need == TO_KEEP_USAGE ||
                       rule->need == TO_ALLOCATE || (rule->need == TO_EVICT && !check->config->policy.preemption);
    g_auto(GStrv) verbs = g_strsplit(rule->verbs, " ", -1);
    for (char **verb = verbs; *verb && !review->error; verb++) {
        review->asked++;
        if (is_allowed(review, rule, *verb, namespace))
            review->granted++;
        else if (!review->error)
            findings_add(check->findings, is_optional ? FINDING_WARNING : FINDING_ERROR, CHECK,
                         "may not %s %s%s%s%s%s, which is needed %s", *verb, rule->resource, *rule->group ? " of " : "",
                         rule->group, namespace ? " in " : "", namespace ? namespace : "", purposes[rule->need]);
    }
}

static void review_dialect(struct review *review, const struct dialect *dialect)
{
    const struct api_kind *kind = &dialect->kind;
    g_autofree char *status = g_strconcat(kind->resource, "/status", NULL);
    review_rule(review, &(struct rule){TO_READ, kind->group, kind->resource, "get"});
    if (dialect->permissions & (NEEDS_PATCH | WANTS_PATCH))
        review_rule(review, &(struct rule){dialect->permissions & NEEDS_PATCH ? TO_SCHEDULE : TO_STORE_CREDIT,
                                           kind->group, kind->resource, "patch"});
    if (dialect->permissions & NEEDS_STATUS_PATCH)
        review_rule(review, &(struct rule){TO_SCHEDULE, kind->group, status, "patch"});
}

void check_permissions(const struct check *check)
{
    struct review review = {check};
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        review_rule(&review, &(struct rule){api_kind_at(i)->dispensable ? TO_READ_MORE : TO_READ, api_kind_at(i)->group,
                                            api_kind_at(i)->resource, "list watch"});
    for (int id = 0; id < DIALECT_COUNT; id++)
        review_dialect(&review, dialects[id]);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        review_rule(&review, &rules[i]);
    g_autofree char *who = check->account_name ? g_strconcat(check->account_namespace, "/", check->account_name, NULL)
                                               : g_strdup("the current user");
    if (review.error)
        findings_add(check->findings, FINDING_ERROR, CHECK, "cannot be checked: %s", review.error->message);
    else
        findings_add(check->findings, review.granted == review.asked ? FINDING_OK : FINDING_NOTE, CHECK,
                     "%s has %u of the %u that Muster needs", who, review.granted, review.asked);
    g_clear_error(&review.error);
}
