#include "common/access_list.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/xattr.h>

#define ALL_RIGHTS (ACL_READ | ACL_WRITE | ACL_EXECUTE)

static struct posix_acl_xattr_entry entry_of(uint16_t tag, uint16_t rights, uint32_t id)
{
    return (struct posix_acl_xattr_entry){htole16(tag), htole16(rights), htole32(id)};
}

/* The kernel takes the entries only in the order of their tags. */
bool lb_folder_admit(const char *path, const lb_admission *admitted, size_t count, lb_error *error)
{
    assert(count <= LB_MAX_ADMISSIONS);
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[LB_MAX_ADMISSIONS + 4];
    } list = {.header = {htole32(POSIX_ACL_XATTR_VERSION)}};
    struct posix_acl_xattr_entry *next = list.entries;
    uint16_t mask = 0;
    *next++ = entry_of(ACL_USER_OBJ, ALL_RIGHTS, 0);
    for (size_t i = 0; i < count; i++) {
        mask |= admitted[i].rights;
        if (!admitted[i].is_group)
            *next++ = entry_of(ACL_USER, admitted[i].rights, admitted[i].id);
    }
    *next++ = entry_of(ACL_GROUP_OBJ, 0, 0);
    for (size_t i = 0; i < count; i++)
        if (admitted[i].is_group)
            *next++ = entry_of(ACL_GROUP, admitted[i].rights, admitted[i].id);
    *next++ = entry_of(ACL_MASK, mask, 0);
    *next++ = entry_of(ACL_OTHER, 0, 0);
    size_t size = (size_t)((char *)next - (char *)&list);
    return setxattr(path, "system.posix_acl_access", &list, size, 0) == 0 ||
           lb_fail(error,
                   "cannot choose who may enter %s: %s; it needs a file system with POSIX access "
                   "control lists, such as tmpfs",
                   path, strerror(errno));
}
