// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/xrelay. See Documentation/ABI/testing/sysfs-kernel-xrelay. */
#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "keyed_hash.h"
#include "stats.h"
#include "xrelay.h"

static struct kobject *root;
static struct kobject *folders[XRELAY_PRIMITIVES];

static ssize_t version_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", XRELAY_VERSION);
}

static ssize_t force_fallback_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", xrelay_fallback_forced());
}

static ssize_t force_fallback_store(struct kobject *kobj, struct kobj_attribute *attr,
				    const char *buf, size_t size)
{
	bool force;

	if (kstrtobool(buf, &force))
		return -EINVAL;
	xrelay_force_fallback(force);
	return size;
}

static ssize_t selftest_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", xrelay_selftest_passed() ? "passed" : "failed");
}

static ssize_t selftest_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			      size_t size)
{
	if (!sysfs_streq(buf, "1"))
		return -EINVAL;
	return xrelay_selftest() ?: (ssize_t)size;
}

static struct kobj_attribute version_attr = __ATTR_RO(version);
static struct kobj_attribute force_fallback_attr = __ATTR_RW(force_fallback);
static struct kobj_attribute selftest_attr = __ATTR_RW(selftest);

static struct attribute *root_attrs[] = { &version_attr.attr, &force_fallback_attr.attr,
					  &selftest_attr.attr, NULL };
static const struct attribute_group root_group = { .attrs = root_attrs };

static enum xrelay_primitive primitive_of(const struct kobject *folder)
{
	enum xrelay_primitive primitive = 0;

	while (folders[primitive] != folder)
		primitive++;
	return primitive;
}

static ssize_t implementation_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", xrelay_implementation(primitive_of(kobj)));
}

static ssize_t total_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf);

static struct kobj_attribute implementation_attr = __ATTR_RO(implementation);
static struct kobj_attribute total_attrs[XRELAY_EVENTS] = {
	[XRELAY_CALLS] = __ATTR(calls, 0444, total_show, NULL),
	[XRELAY_FAILURES] = __ATTR(failures, 0444, total_show, NULL),
	[XRELAY_SIMD_FALLBACKS] = __ATTR(simd_fallbacks, 0444, total_show, NULL),
};

static ssize_t total_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", xrelay_total(primitive_of(kobj), attr - total_attrs));
}

static struct attribute *folder_attrs[] = {
	&implementation_attr.attr,
	&total_attrs[XRELAY_CALLS].attr,
	&total_attrs[XRELAY_FAILURES].attr,
	&total_attrs[XRELAY_SIMD_FALLBACKS].attr,
	NULL,
};

static const struct attribute_group folder_group = { .attrs = folder_attrs };

static int folder_create(struct kobject **folder, const char *name, struct kobject *parent,
			 const struct attribute_group *group)
{
	*folder = kobject_create_and_add(name, parent);
	return *folder ? sysfs_create_group(*folder, group) : -ENOMEM;
}

int __init xrelay_sysfs_register(void)
{
	int err = folder_create(&root, KBUILD_MODNAME, kernel_kobj, &root_group);

	for (int i = 0; !err && i < XRELAY_PRIMITIVES; i++)
		err = folder_create(&folders[i], xrelay_primitive_name(i), root, &folder_group);
	if (err)
		xrelay_sysfs_unregister();
	return err;
}

/* Deleted outright, so that no handler is running when our code goes. */
static void folder_remove(struct kobject *folder)
{
	kobject_del(folder);
	kobject_put(folder);
}

void xrelay_sysfs_unregister(void)
{
	for (int i = 0; i < XRELAY_PRIMITIVES; i++)
		folder_remove(folders[i]);
	folder_remove(root);
}
