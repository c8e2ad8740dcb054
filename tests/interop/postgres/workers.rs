//! Three real workers under traffic, while each thing that can go wrong does.

use std::cell::Cell;
use std::net::SocketAddr;
use std::process::Stdio;
use std::time::Duration;

use chatpost_discord::fake::{self as discord, FakeDiscord};
use chatpost_line::fake::{self as line, FakeLine, user};
use chatpost_testkit::{Cluster, Fault, Op, eventually};
use chatpost_tests::{Home, deliver, signal};
use rustix::process::Signal;
use tokio::process::Child;
use tokio::time::{Instant, sleep};

use crate::{free_address, home};

const CHANNELS: [u64; 3] = [100, 101, 200];
const TAKEOVER: Duration = Duration::from_secs(10);

struct Worker {
    home: Home,
    address: SocketAddr,
    process: Child,
}

/// Discord has one receiver at a time. LINE's webhooks go to each worker in turn.
struct World {
    cluster: Cluster,
    discord: FakeDiscord,
    line: FakeLine,
    client: reqwest::Client,
}

impl World {
    fn worker(&self) -> Worker {
        let (home, address) = (home(), free_address());
        home.configure(format!(
            "store = {:?}\nlisten = \"{address}\"\nadmin_listen = \"{address}\"\n\
             [accounts.dc]\nchannel = \"discord\"\ntoken = {:?}\napi_url = {:?}\npacing = false\n\
             [accounts.line]\nchannel = \"line\"\ntoken = {:?}\nsecret = {:?}\napi_url = {:?}\n\
             push_only = true\npacing = false",
            self.cluster.url(),
            discord::TOKEN,
            self.discord.server.url(),
            line::TOKEN,
            line::SECRET,
            self.line.server.url(),
        ));
        Worker { process: run(&home), home, address }
    }

    fn ask(&self, text: &str) {
        for (chat, channel) in CHANNELS.into_iter().enumerate() {
            self.discord.say(channel, 7, &format!("<@{}> {text}", discord::BOT_ID));
            self.line.say(&user(chat), text);
        }
    }

    fn answers(&self) -> Vec<Vec<String>> {
        let on_line = (0..CHANNELS.len()).map(|chat| self.line.visible(&user(chat)));
        CHANNELS.iter().map(|&channel| self.discord.visible(channel)).chain(on_line).collect()
    }

    async fn owner_of(&self, account: &str, workers: &[Worker]) -> usize {
        let wanted = format!("chatpost_owner{{account=\"{account}\"}} 1");
        for (place, worker) in workers.iter().enumerate().cycle().take(1000) {
            let metrics = self.client.get(format!("http://{}/metrics", worker.address)).send();
            let metrics = async { metrics.await?.text().await };
            if metrics.await.is_ok_and(|metrics| metrics.contains(&wanted)) {
                return place;
            }
            sleep(Duration::from_millis(20)).await;
        }
        panic!("nobody owns {account}")
    }

    /// Waits until each chat has had an answer to something that was asked after now.
    async fn resumption(&self, asked: &Cell<usize>) -> Duration {
        let (started, next) = (Instant::now(), format!("{:05}", asked.get()));
        eventually(|| self.answers().iter().all(|answers| answers.contains(&next))).await;
        started.elapsed()
    }
}

fn run(home: &Home) -> Child {
    home.command(&["run", "--allow", "*", "--", "cat"]).stderr(Stdio::null()).spawn().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_or_repeated_through_a_kill_a_freeze_and_a_restart() {
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_millis(400));
    let (discord, line, client) =
        (FakeDiscord::start(), FakeLine::start(), client.build().unwrap());
    let world = &World { cluster: Cluster::start(), discord, line, client };
    let mut workers = [(); 3].map(|()| world.worker());
    let (addresses, asked) = (workers.each_ref().map(|worker| worker.address), &Cell::new(0));
    for faults in [&world.discord.faults, &world.line.faults] {
        faults.on(Op::Send).always().inject(Fault::Slow(Duration::from_millis(100)));
    }

    let traffic = async {
        loop {
            world.ask(&format!("{:05}", asked.replace(asked.get() + 1)));
            sleep(Duration::from_millis(1100)).await;
        }
    };
    let mid_request = async || {
        let sends = world.discord.faults.count(Op::Send);
        eventually(|| world.discord.faults.count(Op::Send) > sends).await;
    };
    let troubles = async {
        let victim = &mut workers[world.owner_of("dc", &workers).await];
        mid_request().await;
        victim.process.kill().await.unwrap();
        let killed = Instant::now();
        let held_up = world.answers()[0].len();
        eventually(|| world.answers()[0].len() > held_up + 1).await;
        println!("work resumed {:.1?} after the kill", killed.elapsed());
        assert!(killed.elapsed() < TAKEOVER * 3, "even on a busy machine");
        victim.process = run(&victim.home);
        world.resumption(asked).await;

        let victim = &workers[world.owner_of("dc", &workers).await];
        mid_request().await;
        signal(&victim.process, Signal::STOP);
        println!("all was answered {:.1?} after the freeze", world.resumption(asked).await);
        signal(&victim.process, Signal::CONT);
        world.resumption(asked).await;

        mid_request().await;
        tokio::task::block_in_place(|| world.cluster.crash());
        sleep(Duration::from_secs(7)).await;
        tokio::task::block_in_place(|| world.cluster.resume());
        println!("all was answered {:.1?} after the restart", world.resumption(asked).await);
    };
    let all = async {
        // A first start answers no history, so each chat greets until the bot is listening.
        while world.answers().iter().any(Vec::is_empty) {
            world.ask("hello");
            sleep(Duration::from_millis(1100)).await;
        }
        tokio::select! { () = troubles => {}, () = traffic => {} }
        world.ask("goodbye");
        eventually(|| world.answers().iter().all(|it| it.contains(&"goodbye".into()))).await;
    };
    tokio::spawn(deliver(world.line.webhooks.clone(), addresses.into(), "line"));
    all.await;

    let questions: Vec<_> = (0..asked.get()).map(|number| format!("{number:05}")).collect();
    for mut answers in world.answers() {
        answers.retain(|answer| answer != "hello" && answer != "goodbye");
        assert_eq!(answers, questions);
    }
    eventually(|| workers.iter_mut().all(|it| it.process.try_wait().unwrap().is_none())).await;
    assert_eq!(workers[0].home.run(&["outbox", "drain"]).await.code, 0);
    assert!(workers[0].home.outbox().await.iter().all(|message| message["state"] == "sent"));
}
