#include "service/queue.h"

#include "base/text/text.h"

struct tenant {
	char *name;
	STAILQ_HEAD(, queued_job) waiting;
	size_t under_way;
	TAILQ_ENTRY(tenant) link;
};

void queue_start(struct queue *queue) {
	*queue = (struct queue){ 0 };
	TAILQ_INIT(&queue->tenants);
}

static struct tenant *find_or_add(struct queue *queue, const char *name) {
	struct tenant *tenant;
	TAILQ_FOREACH(tenant, &queue->tenants, link)
		if (text_equal(tenant->name, name))
			return tenant;
	tenant = xrealloc(NULL, 1, sizeof *tenant);
	*tenant = (struct tenant){ .name = xstrdup(name) };
	STAILQ_INIT(&tenant->waiting);
	TAILQ_INSERT_TAIL(&queue->tenants, tenant, link);
	return tenant;
}

void queue_add(struct queue *queue, struct queued_job *queued) {
	queued->tenant = find_or_add(queue, queued->job.label.tenant);
	STAILQ_INSERT_TAIL(&queued->tenant->waiting, queued, link);
	queue->count++;
	queue->bytes += queued->job.message.size;
}

struct queued_job *queue_take(struct queue *queue) {
	struct tenant *tenant, *next = NULL;
	TAILQ_FOREACH(tenant, &queue->tenants, link)
		if (!STAILQ_EMPTY(&tenant->waiting) && (!next || tenant->under_way < next->under_way))
			next = tenant;
	if (!next)
		return NULL;
	struct queued_job *queued = STAILQ_FIRST(&next->waiting);
	STAILQ_REMOVE_HEAD(&next->waiting, link);
	TAILQ_REMOVE(&queue->tenants, next, link);
	TAILQ_INSERT_TAIL(&queue->tenants, next, link);
	next->under_way++;
	queue->count--;
	queue->bytes -= queued->job.message.size;
	return queued;
}

void queue_release(struct queue *queue, struct queued_job *queued) {
	struct tenant *tenant = queued->tenant;
	buffer_free(&queued->job.message);
	free(queued->fault);
	free(queued);
	if (--tenant->under_way > 0 || !STAILQ_EMPTY(&tenant->waiting))
		return;
	TAILQ_REMOVE(&queue->tenants, tenant, link);
	free(tenant->name);
	free(tenant);
}
