"""Calls models behind a URL, in MLflow's protocol or the Open Inference protocol."""

from woe_lib.models.endpoint.client import EndpointDown
from woe_lib.models.endpoint.model import open_endpoint

__all__ = ["EndpointDown", "open_endpoint"]
