import pytest

from mxmetrics import compat


@pytest.fixture(params=["fused", "ndarray"])
def backend(request):
    compat.configure(backend=request.param)
    yield request.param
    compat.configure()
