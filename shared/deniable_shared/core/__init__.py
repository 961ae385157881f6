"""What a device does, as pure functions of a manifest. Nothing here opens a file or a socket.

`draws` and `turns` pick the window, the metric and the run that answers, and `budget` pays for it.
A recorded value is cleaned (`encoding`) and merged with the others of its run (`collect`). As the
run ends, a mechanism (`mechanisms`) randomizes the result into cells, which `reports` queues.
Nothing else about the value ever leaves. `device.step` puts these in order.
"""
