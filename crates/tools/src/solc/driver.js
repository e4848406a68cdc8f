// Answers one standard JSON request on stdin, which holds every source.
answer(0);
