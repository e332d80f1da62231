"""A module whose outputs are plain functions of its inputs."""

import mxnet as mx

import mxmetrics


def scored(outputs, data, labels, metric, contexts):
    """`Module.score` in batches of 8, without the padding. `outputs` are symbols by name."""
    rows = mx.io.NDArrayIter(data, labels, 8)
    module = mx.mod.Module(
        mx.sym.Group([mx.sym.BlockGrad(symbol, name=name) for name, symbol in outputs.items()]),
        data_names=list(data),
        label_names=list(labels),
        context=[mx.cpu(number) for number in range(contexts)],
    )
    module.bind(rows.provide_data, rows.provide_label, for_training=False)
    module.init_params()
    return dict(module.score(mxmetrics.skip_padding(rows, metric), metric))
