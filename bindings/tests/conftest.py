import pytest
from apps import COMMANDS


@pytest.fixture(params=COMMANDS)
def language(request):
    return request.param
