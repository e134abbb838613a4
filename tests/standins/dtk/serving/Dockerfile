# The stand-in on which vLLM serves. ../README.md says what is real and what is not.
FROM scratch
ADD rootfs.tar /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8

RUN --mount=type=secret,id=env,target=/run/builder/env \
    --mount=type=secret,id=ca.pem,target=/run/builder/ca.pem \
    --mount=type=bind,source=steps,target=/run/steps \
    sh /run/steps/step.sh sh /run/steps/install-system.sh hipcc librocthrust-dev g++ patchelf python3

RUN --mount=type=secret,id=env,target=/run/builder/env \
    --mount=type=secret,id=ca.pem,target=/run/builder/ca.pem \
    --mount=type=bind,source=steps,target=/run/steps \
    --mount=type=bind,source=local,target=/run/builder/local \
    rm -rf /usr/local/* && \
    sh /run/steps/step.sh /usr/bin/python3 /run/steps/install_toolchain.py /usr/local \
        python=3.10 ninja "setuptools<80"

# This torch brings Triton 3.0, which has AMD's back end.
RUN --mount=type=secret,id=env,target=/run/builder/env \
    --mount=type=secret,id=ca.pem,target=/run/builder/ca.pem \
    --mount=type=bind,source=steps,target=/run/steps \
    --mount=type=bind,source=local,target=/run/builder/local \
    --mount=type=bind,source=packages,target=/run/packages \
    sh /run/steps/step.sh env PYTHONPATH=/run/steps \
        python3 /run/packages/assemble.py torch==2.4.1 numpy==1.26.4

RUN --mount=type=bind,source=fakes,target=/run/fakes \
    --mount=type=bind,source=serving/fakes,target=/run/serving \
    --mount=type=bind,source=simulated-card,target=/run/simulated-card \
    sh /run/fakes/install.sh && sh /run/serving/install.sh

ENV LD_LIBRARY_PATH=/opt/mpi/lib:/opt/ucx/lib
LABEL accel-builder.stand-in="dtk-25.04-serving"
ENTRYPOINT ["/usr/bin/env"]
CMD ["/bin/bash"]
