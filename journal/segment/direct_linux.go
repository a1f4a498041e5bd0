package segment

import "syscall"

const directIO = syscall.O_DIRECT
