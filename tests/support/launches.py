"""Launches of the shipped targets, with text that a careless format would mangle."""

from dataclasses import replace

from builder.locations import SearchPath
from builder.profiles.server import UNKNOWN_SERVER
from builder.recipe.targets import load_target
from builder.serve import kubernetes
from builder.serve.access import access_for
from builder.serve.launch import Launch

MODEL = '/data/模型 $HOME,"a":b'
AWKWARD = ("/model", '{"a": "$(id) ${b}"}', "1e-5", "no", "it's")


def launch_of(target, **more):
    recipe = load_target(target, SearchPath.default()).recipe
    access = access_for(recipe.run)
    access = replace(access, mounts=(*access.mounts, (MODEL, "/model")))
    settings = {"host_network": recipe.run.host_network, "has_python": recipe.has_python, **more}
    command = settings.get("server", UNKNOWN_SERVER).parse_command((), AWKWARD)
    return Launch("serve", "image:1", command, access, {"A": "$1"}, **settings)


def manifest_of(target, launch=None, **cluster):
    search = SearchPath.default()
    resource = kubernetes.find_resource(load_target(target, search).recipe, search)
    cluster = kubernetes.Cluster(resource, **cluster)
    return kubernetes.as_kubernetes(launch or launch_of(target), cluster, 600)
