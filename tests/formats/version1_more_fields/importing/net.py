from layers import Activation
from torch import nn

from gotu_pl import GotuModule


class Net(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, 6), Activation(), nn.Linear(6, 1))
