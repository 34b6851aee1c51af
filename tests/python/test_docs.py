"""The examples of docs/python.md."""


def test_first_example() -> None:
    import numpy as np
    import pyopencl as cl
    import pyopencl.array as cla

    import clprim

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    ws = clprim.Workspace(queue)
    sums = ws.inclusive_scan(cla.to_device(queue, np.array([3, 1, 4, 1, 5], np.uint32)))
    scores = cla.to_device(queue, np.array([[0.1, 0.9, 0.5], [0.7, 0.2, 0.8]], np.float32))
    values, indices = ws.top_k(scores, 2)  # Along the last axis.
    print(sums.get(), indices.get())  # [3 4 8 9 14] and [[1 2] [2 0]]

    assert sums.get().tolist() == [3, 4, 8, 9, 14]
    assert indices.get().tolist() == [[1, 2], [2, 0]]
    assert np.allclose(values.get(), [[0.9, 0.5], [0.8, 0.7]])
