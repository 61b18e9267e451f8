#include "testbed/spread/sharing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"

lb_sharing lb_sharing_test(int socket, const char *folder)
{
    lb_path mark = lb_path_of("%s/.lambdabed-XXXXXX", folder);
    int fd = mkostemp(mark.text, O_CLOEXEC);
    if (fd < 0)
        return LB_FOLDER_UNTESTED;
    close(fd);
    lb_peer_send(socket, LB_PEER_MARK, mark.text, strlen(mark.text));
    lb_peer_message answer;
    lb_sharing found = LB_FOLDER_UNTESTED;
    if (lb_peer_receive(socket, &answer, &(lb_error){0}))
        found = lb_peer_number(&answer) ? LB_FOLDER_SHARED : LB_FOLDER_APART;
    free(answer.bytes);
    unlink(mark.text);
    return found;
}

void lb_sharing_answer(int socket, const lb_peer_message *question)
{
    lb_peer_send_number(socket, LB_PEER_MARK, access(question->bytes, F_OK) == 0);
}
