#include "api/provisioning.h"

#include "api/encode/body.h"
#include "api/syntax/kind.h"

#define MAKER_LABEL "muster.scheduler/made-by"
#define REQUEST_LABEL "muster.scheduler/provisioning-request"

static const struct api_kind requests = {
    "ProvisioningRequest", PROVISIONING_RESOURCE, PROVISIONING_GROUP, {"v1"}, .namespaced = true};
static const struct api_kind templates = {"PodTemplate", "podtemplates", "", {"v1"}, .namespaced = true};

static char *path_with_label(const struct api_kind *kind, const char *namespace, const char *key, const char *value)
{
    g_autofree char *path = api_path(kind, NULL, namespace, NULL);
    g_autofree char *selector = g_strconcat(key, "=", value, NULL);
    g_autofree char *escaped = g_uri_escape_string(selector, NULL, false);
    return g_strconcat(path, "?labelSelector=", escaped, NULL);
}

char *provisioning_path_of_all(const char *maker)
{
    return path_with_label(&requests, NULL, MAKER_LABEL, maker);
}

static struct json_writer begin_object(const struct api_kind *kind, const struct provisioning_request *of,
                                       const char *name)
{
    struct json_writer writer = body_begin();
    g_autofree char *version = api_version(kind, NULL);
    json_write_string(&writer, "apiVersion", version);
    json_write_string(&writer, "kind", kind->kind);
    json_begin_object(&writer, "metadata");
    json_write_string(&writer, "name", name);
    json_begin_object(&writer, "labels");
    json_write_string(&writer, MAKER_LABEL, of->maker);
    json_write_string(&writer, REQUEST_LABEL, of->name);
    json_end_object(&writer);
    json_begin_array(&writer, "ownerReferences");
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "apiVersion", "v1");
    json_write_string(&writer, "kind", "Pod");
    json_write_string(&writer, "name", of->owner->name);
    json_write_string(&writer, "uid", of->owner->uid);
    json_end_object(&writer);
    json_end_array(&writer);
    json_end_object(&writer);
    return writer;
}

static char *name_template(const struct provisioning_request *of, uint32_t index)
{
    return g_strdup_printf("%s-%u", of->name, index);
}

static void copy_fields(struct json_writer *writer, struct json from, const char *const *names)
{
    for (; *names; names++)
        if (json_present(json_get(from, *names)))
            json_write_value(writer, *names, json_get(from, *names));
}

/* Commands and environments are left out: they may hold secrets, and others may read templates than pods. */
static void copy_containers(struct json_writer *writer, struct json spec, const char *key)
{
    json_begin_array(writer, key);
    JSON_FOR_EACH (container, json_get(spec, key)) {
        json_begin_object(writer, NULL);
        copy_fields(writer, container, NAMES("name", "image", "resources", "ports", "restartPolicy"));
        json_end_object(writer);
    }
    json_end_array(writer);
}

void encode_pod_template(struct api_request *request, const struct provisioning_request *of, uint32_t index,
                         struct json pod)
{
    g_autofree char *name = name_template(of, index);
    struct json spec = json_get(pod, "spec");
    struct json_writer writer = begin_object(&templates, of, name);
    json_begin_object(&writer, "template");
    json_begin_object(&writer, "metadata");
    copy_fields(&writer, json_get(pod, "metadata"), NAMES("labels"));
    json_end_object(&writer);
    json_begin_object(&writer, "spec");
    copy_fields(&writer, spec,
                NAMES("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName",
                      "priority", "runtimeClassName", "overhead", "resources", "resourceClaims", "hostNetwork",
                      "volumes", "os", "restartPolicy"));
    copy_containers(&writer, spec, "initContainers");
    copy_containers(&writer, spec, "containers");
    json_end_object(&writer);
    json_end_object(&writer);
    body_end(request, &writer, "POST", CONTENT_JSON, api_path(&templates, NULL, of->namespace, NULL));
}

void encode_provisioning_request(struct api_request *request, const struct provisioning_request *of, const char *class,
                                 const uint32_t *counts, uint32_t count)
{
    struct json_writer writer = begin_object(&requests, of, of->name);
    json_begin_object(&writer, "spec");
    json_write_string(&writer, "provisioningClassName", class);
    json_begin_array(&writer, "podSets");
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = name_template(of, i);
        json_begin_object(&writer, NULL);
        json_write_integer(&writer, "count", counts[i]);
        json_begin_object(&writer, "podTemplateRef");
        json_write_string(&writer, "name", name);
        json_end_object(&writer);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    body_end(request, &writer, "POST", CONTENT_JSON, api_path(&requests, NULL, of->namespace, NULL));
}

void encode_templates_deletion(struct api_request *request, const struct provisioning_request *of)
{
    *request =
        (struct api_request){"DELETE", .path = path_with_label(&templates, of->namespace, REQUEST_LABEL, of->name)};
}

void encode_provisioning_deletion(struct api_request *request, const struct provisioning_request *of, const char *uid)
{
    struct json_writer writer = body_begin();
    json_begin_object(&writer, "preconditions");
    json_write_string(&writer, "uid", uid);
    json_end_object(&writer);
    body_end(request, &writer, "DELETE", CONTENT_JSON, api_path(&requests, NULL, of->namespace, of->name));
}

int64_t provisioning_count_pods(struct json request)
{
    int64_t count = 0;
    JSON_FOR_EACH (pod_set, json_path(request, "spec.podSets"))
        count = saturating_add(count, json_integer_or(json_get(pod_set, "count"), 0));
    return count;
}

/* Provisioned says only that the cloud has taken the order. The nodes themselves tell when they are there. */
enum provisioning_outcome provisioning_read_outcome(struct json request, const char **message)
{
    enum provisioning_outcome outcome = PROVISIONING_WAITS;
    JSON_FOR_EACH (condition, json_path(request, "status.conditions")) {
        struct json type = json_get(condition, "type");
        if (!json_string_is(json_get(condition, "status"), "True"))
            continue;
        if (json_string_is(type, "Failed") || json_string_is(type, "CapacityRevoked")) {
            *message = json_string_or(json_get(condition, "message"), "");
            *message = **message ? *message : json_string_or(json_get(condition, "reason"), json_string(type));
            return PROVISIONING_FAILED;
        }
        if (json_string_is(type, "BookingExpired"))
            outcome = PROVISIONING_EXPIRED;
        else if (json_string_is(type, "Provisioned"))
            outcome = MAX(outcome, PROVISIONING_ORDERED);
    }
    return outcome;
}
