"""A stored user's visits under the intents of a newer model."""

from wayfold.core.intents.classifier import Classifier, label_visit
from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.state.user import User


@lean_kernel
def relabel(user: User, classifier: Classifier, generation: int, scratch: Array) -> None:
    """Label every visit anew if the intents have changed their meaning. The user must then be `repacked`."""
    if user.header[0]["generation"] == generation:
        return
    user.header[0]["generation"] = generation
    visits = user.visits[user.header[0]["first_visit"] : user.header[0]["end_visit"]]
    for index in range(len(visits)):
        visits[index]["intent"] = label_visit(classifier, visits, index, user.places, scratch)
