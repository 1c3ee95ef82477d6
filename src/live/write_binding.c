/* A binding, and after a conflict the read that tells what it means. The core gets exactly one answer. */
#include "base/log.h"
#include "live/recorder.h"
#include "live/writes.h"
#include "sched/core/view.h"

struct binding_write {
    struct write base;
    symbol node, start_mark;
    int64_t decided_at_us;
    bool conflicted;
};

static const struct pod_spec *pod_of(const struct binding_write *binding)
{
    return (const struct pod_spec *)binding->base.object;
}

static enum kube_verdict answer(struct binding_write *binding, enum bind_outcome outcome, const char *message)
{
    write_answer(&binding->base, EVENT_BIND_ANSWERED, outcome, message);
    return KUBE_WRITE_DONE;
}

static enum kube_verdict confirm(struct binding_write *binding)
{
    struct scheduler *scheduler = binding->base.scheduler;
    latency_observe(&scheduler->metrics.binding, g_get_monotonic_time() - binding->decided_at_us);
    recorder_post_effect(scheduler->recorder,
                         &(struct effect){.kind = EFFECT_BIND, .pod = pod_of(binding), .node = binding->node});
    return answer(binding, BIND_DONE, NULL);
}

/* The server does not check that the node exists, and the decision may have waited through an outage. */
static bool is_overtaken(struct binding_write *binding)
{
    const struct cluster *cluster = core_cluster(binding->base.scheduler->core);
    const struct pod *pod = cluster_find_pod(cluster, binding->base.object);
    const struct node *node = cluster_find_node(cluster, binding->node);
    if (!pod)
        answer(binding, BIND_POD_GONE, NULL);
    else if (pod->spec->node)
        answer(binding, BIND_DONE, NULL);
    else if (!node || !node->spec)
        answer(binding, BIND_REFUSED, "the node is gone");
    else
        return false;
    return true;
}

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    struct binding_write *binding = (struct binding_write *)queued;
    struct api_request request;
    if (is_overtaken(binding))
        return false;
    if (binding->conflicted)
        encode_read(&request, write_served(&binding->base), binding->base.object);
    else
        encode_binding(&request, pod_of(binding), binding->node,
                       binding->start_mark ? symbol_text(binding->start_mark) : NULL);
    return write_compose(attempt, &request);
}

static enum kube_verdict conclude_read(struct binding_write *binding, const struct kube_response *response)
{
    if (!kube_succeeded(response))
        return answer(binding, BIND_UNKNOWN, response->message);
    struct json metadata = json_get(response->body, "metadata"), node = json_path(response->body, "spec.nodeName");
    if (!json_string_is(json_get(metadata, "uid"), binding->base.object->uid))
        return answer(binding, BIND_POD_GONE, NULL);
    if (json_string_is(node, symbol_text(binding->node)))
        return confirm(binding);
    if (*json_string_or(node, ""))
        return answer(binding, BIND_DONE, NULL);
    if (json_present(json_get(metadata, "deletionTimestamp")))
        return answer(binding, BIND_POD_GONE, NULL);
    return answer(binding, BIND_REFUSED, "the API server reports a conflict, though the pod is not bound");
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    struct binding_write *binding = (struct binding_write *)queued;
    /* A 404 that is no Status comes from something in between, and says nothing about the pod. */
    if (response->code == HTTP_NOT_FOUND && json_string_is(json_get(response->body, "kind"), "Status"))
        return answer(binding, BIND_POD_GONE, NULL);
    if (response->code == HTTP_TOO_MANY_REQUESTS || response->code == HTTP_UNAUTHORIZED)
        return KUBE_WRITE_RETRY;
    if (binding->conflicted)
        return conclude_read(binding, response);
    if (kube_succeeded(response))
        return confirm(binding);
    if (response->code == HTTP_CONFLICT) {
        binding->conflicted = true;
        return KUBE_WRITE_CONTINUE;
    }
    return answer(binding, kube_may_retry(response) ? BIND_UNKNOWN : BIND_REFUSED, response->message);
}

static void destroy(struct kube_write *queued)
{
    struct binding_write *binding = (struct binding_write *)queued;
    symbol_release(binding->node);
    symbol_release(binding->start_mark);
    write_destroy(queued);
}

void write_binding(struct scheduler *scheduler, const struct effect *effect)
{
    static const struct kube_write_type type = {KUBE_LANE_BINDINGS, "bind a pod", compose, conclude, destroy};
    struct binding_write *binding = write_create(sizeof *binding, &type, scheduler, &effect->pod->meta);
    binding->node = symbol_retain(effect->node);
    binding->start_mark = symbol_intern(effect->start_mark);
    binding->decided_at_us = g_get_monotonic_time();
    log_debug("binding %s/%s to %s", symbol_text(effect->pod->meta.namespace), effect->pod->meta.name,
              symbol_text(effect->node));
    kube_write_queue_cancel(scheduler->writes, effect->pod->meta.uid); /* A condition that says that it waits. */
    write_submit(&binding->base);
}
