"""One folder a task, with all that differs by task. Shared code asks `task_of`, and never names one."""
